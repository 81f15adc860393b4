//! Answers the request `operation`, from the descriptions of the server's backends.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock},
};

use mcp_assay_analysis::{OpenApi, ServiceModels};
use mcp_assay_plugins::PackageView;
use mcp_assay_types::{
    Request,
    payload::{Operation, OtherRequest},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use url::Url;

use crate::lock;

/// Where backends are described, beside the package's own files.
#[derive(Default)]
pub struct ApiSources {
    /// What the user gave.
    pub files: Vec<OpenApi>,
    /// The folders of the server's dependencies, for the models of an SDK.
    pub dependency_dirs: Vec<PathBuf>,
}

/// Nothing is read before it is needed.
#[derive(Default)]
pub struct Apis {
    sources: ApiSources,
    package: Option<Arc<dyn PackageView>>,
    bundled: OnceLock<Vec<OpenApi>>,
    models: OnceLock<Option<Mutex<ServiceModels>>>,
}

impl Apis {
    pub fn new(sources: ApiSources, package: Option<Arc<dyn PackageView>>) -> Self {
        Self { sources, package, ..Self::default() }
    }

    /// The result of `request`, if it is an `operation`.
    pub async fn answer(self: &Arc<Self>, request: &Request) -> Option<Value> {
        let Request::Other { value } = request else { return None };
        let Ok(OtherRequest::Operation { method, url, action }) = OtherRequest::deserialize(value)
        else {
            return None;
        };
        let apis = self.clone();
        let found =
            spawn_blocking(move || apis.look_up(&method, &url.parse().ok()?, action.as_deref()));
        Some(json!(found.await.ok().flatten()))
    }

    fn look_up(&self, method: &str, url: &Url, action: Option<&str>) -> Option<Operation> {
        let bundled = || {
            let package = self.package.as_ref()?;
            let read = || OpenApi::bundled(package.files(), |path| package.read(path).ok());
            OpenApi::look_up(self.bundled.get_or_init(read).iter(), method, url)
        };
        let modelled = || {
            let is_aws = |host: &&str| host.contains(".amazonaws.") || host.ends_with(".aws");
            url.host_str().filter(is_aws)?;
            let mut folders = self.sources.dependency_dirs.iter();
            let open = || folders.find_map(|it| ServiceModels::open(it)).map(Mutex::new);
            lock(self.models.get_or_init(open).as_ref()?).look_up(method, url, action)
        };
        OpenApi::look_up(self.sources.files.iter(), method, url).or_else(modelled).or_else(bundled)
    }
}
