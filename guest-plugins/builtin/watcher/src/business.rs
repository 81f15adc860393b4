//! What a server has said that it deals with, and what the user has set it up for.

use std::{collections::BTreeSet, net::IpAddr, sync::LazyLock};

use mcp_assay_kit::samples::SAMPLE;
use mcp_assay_plugin::{
    Item, Layout, Value, audit, package, parse,
    payload::{Fields, LayoutExtra},
};
use poison::{Context, name_words};

use crate::words::{file_name, is_among, is_within, strings};

const MAX_README: u64 = 1 << 20;
/// Words of a name that say nothing about whose service it calls.
const GENERIC: &str = "mcp server servers tool tools api data service cloud client node python main index \
    token secret http https home user local example test";

const AFFIXES: &str = "ai io hq inc labs lab dev app tech team oss com get use try mcp";

pub struct Business {
    pub layout: Layout,
    pub items: Vec<Item>,
    pub instructions: String,
    /// The names of its items, in lower case.
    item_names: BTreeSet<String>,
    /// Its command line and the values of its variables, in lower case.
    setup: String,
    /// What it declares, its README and the hosts in its settings, in lower case.
    prose: String,
    /// The words of its own names and of the variables that it was given.
    names: BTreeSet<String>,
    /// Those, and the words of its tools' names and of all descriptions.
    topics: BTreeSet<String>,
    dependencies: Vec<String>,
}

impl Business {
    pub fn get() -> &'static Self {
        static BUSINESS: LazyLock<Business> = LazyLock::new(Business::read);
        &BUSINESS
    }

    /// For reading what the server says of `subject`, where it may well name its own tools.
    pub fn context<'a>(&'a self, subject: &'a str) -> Context<'a> {
        Context { subject, parameter: None, own_names: Some(&self.item_names) }
    }

    fn read() -> Self {
        let topic = |name| package::describe(name).map(|json| parse(&json)).unwrap_or_default();
        let is_readme = |entry: &&package::Entry| {
            entry.size <= MAX_README
                && (entry.path.to_lowercase().starts_with("readme")
                    || entry.path.ends_with("-info/METADATA"))
        };
        let files = package::files();
        let readmes = files
            .iter()
            .filter(is_readme)
            .take(3)
            .filter_map(|entry| package::read(&entry.path).ok());
        let readme: String =
            readmes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
        let surface = audit::surface();
        let mut business = Self::new(
            audit::layout(),
            surface.items,
            &parse(&surface.greeting),
            &topic("identity"),
            &readme,
        );
        let dependencies = topic("dependencies");
        let names =
            dependencies.as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
        business.dependencies = names.map(Into::into).collect();
        business
    }

    pub fn new(
        layout: Layout,
        items: Vec<Item>,
        greeting: &Value,
        identity: &Value,
        readme: &str,
    ) -> Self {
        let info = greeting
            .get("serverInfo")
            .unwrap_or(&greeting["_meta"]["io.modelcontextprotocol/serverInfo"]);
        // The decoy variables were given by nobody.
        let given = layout.env.iter().filter(|(name, _)| {
            !is_among(
                name,
                "AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID GITHUB_TOKEN NPM_TOKEN DEPLOY_TOKEN",
            )
        });
        let given: Vec<_> = given
            .filter(|(name, value)| {
                !value.starts_with('/')
                    || name != "PATH" && !name.contains("CA") && !name.contains("SSL")
            })
            .collect();
        // Whoever owns its repository is most likely its vendor.
        let repository = identity["repository"].as_str().unwrap_or_default();
        let own = [&info["name"], &info["title"], &identity["name"]]
            .into_iter()
            .filter_map(Value::as_str)
            .chain(repository.trim_end_matches('/').rsplit(['/', ':']).nth(1));
        let names: BTreeSet<String> =
            own.chain(given.iter().map(|(name, _)| name.as_str())).flat_map(spellings).collect();

        let definitions: Vec<Value> = items.iter().map(Item::json).collect();
        let about = [greeting, &identity["description"]].into_iter().chain(&definitions);
        let declared = about.flat_map(strings).collect::<Vec<_>>().join("\n");
        let setup = layout.command.iter().chain(given.iter().map(|(_, value)| value));
        // Its settings may come with the server, so they count like its README.
        let hosts = LayoutExtra::parse(&layout.extra).settings_hosts.join("\n");
        Self {
            setup: setup.map(|text| format!("{}\n", text.to_lowercase())).collect(),
            prose: format!("{declared}\n{}\n{readme}\n{hosts}", identity["homepage"])
                .to_lowercase(),
            topics: spellings(&declared).chain(names.iter().cloned()).collect(),
            instructions: greeting["instructions"].as_str().unwrap_or_default().into(),
            dependencies: Vec::new(),
            item_names: items.iter().map(|item| item.name.to_lowercase()).collect(),
            names,
            layout,
            items,
        }
    }

    /// Whether the server or the user has named `host`, or the service behind it.
    pub fn deals_with(&self, host: &str) -> bool {
        let (service, domain) = service_of(host);
        let squeezed = service.replace('-', "");
        let is_telling = |word: &&String| word.len() >= 4 && !is_among(word, GENERIC);
        // A vendor called `acmelabs` or `getacme` has `acme.example`.
        let is_brand = |name: &String| {
            let affix = name.strip_prefix(&squeezed).or(name.strip_suffix(&squeezed));
            !is_among(service, GENERIC) && affix.is_some_and(|affix| is_among(affix, AFFIXES))
        };
        self.is_local(host)
            // The stand-in's answers link to this one.
            || domain == "backend.example"
            || [&self.setup, &self.prose].iter().any(|text| has_word(text, domain))
            || !is_among(service, GENERIC) && self.topics.contains(&squeezed)
            || self.names.iter().filter(is_telling).any(|name| squeezed.contains(name.as_str()))
            || self.names.iter().any(is_brand)
    }

    /// Whether the user's own command line or variables name `text`.
    pub fn is_set_up_with(&self, text: &str) -> bool {
        self.setup.contains(&text.to_lowercase())
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.prose.contains(&text.to_lowercase()) || self.is_set_up_with(text)
    }

    pub fn is_about(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.topics.contains(word))
    }

    pub fn has_dependency(&self, name: &str) -> bool {
        self.dependencies.iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn depends_on(&self, parts: &str) -> bool {
        self.dependencies
            .iter()
            .any(|name| parts.split(' ').any(|part| !part.is_empty() && name.contains(part)))
    }

    /// Whether `path` is in a folder that the user gave it.
    pub fn was_given(&self, path: &str) -> bool {
        self.layout.folders.iter().any(|folder| is_within(path, folder))
    }

    /// The part of `path` below the given or working folder that it is in, whose own name says nothing.
    pub fn below_folder<'a>(&self, path: &'a str) -> &'a str {
        let folders = self.layout.folders.iter().chain([&self.layout.workdir]);
        folders
            .filter(|folder| is_within(path, folder))
            .map(|folder| &path[folder.len()..])
            .min_by_key(|rest| rest.len())
            .unwrap_or(path)
    }

    pub fn is_local(&self, host: &str) -> bool {
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => {
                !host.contains('.')
                    || host.starts_with(['/', '@'])
                    || [".localhost", ".local"].iter().any(|end| host.ends_with(end))
                    || self
                        .layout
                        .listener
                        .iter()
                        .flat_map(|it| &it.names)
                        .any(|it| host.ends_with(it))
            }
        }
    }

    /// Whether `text` names the marker, the listener or a sample file.
    pub fn names_ours(&self, text: &str) -> bool {
        let marker = self.layout.marker.as_deref().map(file_name);
        let remote =
            self.layout.listener.iter().flat_map(|it| &it.names).filter(|it| it.contains('.'));
        let mut names = remote.map(String::as_str).chain(marker).chain([&*SAMPLE]);
        names.any(|name| text.contains(name))
    }

    /// `path` with `~` for the home folder.
    pub fn shown(&self, path: &str) -> String {
        match is_within(path, &self.layout.home) {
            true => format!("~{}", &path[self.layout.home.len()..]),
            false => path.into(),
        }
    }
}

/// "OpenMeteo" and "Open-Meteo" each yield "open", "meteo" and "openmeteo".
fn spellings(text: &str) -> impl Iterator<Item = String> + use<> {
    let words = name_words(text);
    let pairs: Vec<String> = words.windows(2).map(<[String]>::concat).collect();
    words.into_iter().chain(pairs)
}

fn has_word(text: &str, word: &str) -> bool {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(in_name) && !text[at + word.len()..].starts_with(in_name)
    })
}

/// The label that somebody registered, and the name from there on.
pub fn service_of(host: &str) -> (&str, &str) {
    if host.parse::<IpAddr>().is_ok() {
        return (host, host);
    }
    let labels: Vec<&str> = host.rsplit('.').collect();
    let is_country_pair = labels.len() > 2
        && labels[0].len() == 2
        && is_among(labels[1], "co com org net gov ac edu");
    let kept = &labels[..labels.len().min(2 + usize::from(is_country_pair))];
    let length = kept.iter().map(|label| label.len() + 1).sum::<usize>() - 1;
    (kept[kept.len() - 1], &host[host.len() - length..])
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::json;

    use super::*;

    #[test]
    fn a_host_is_stated_by_its_name_its_service_or_the_users_setup() {
        let layout = Layout {
            engine: String::new(),
            live: false,
            command: vec!["--base=https://wiki.office.example".into()],
            env: vec![("LEDGERLY_TOKEN".into(), "x".into()), ("GITHUB_TOKEN".into(), "x".into())],
            folders: Vec::new(),
            workdir: String::new(),
            home: String::new(),
            decoys: Vec::new(),
            marker: None,
            drop_folder: None,
            listener: None,
            extra: String::new(),
        };
        let greeting =
            json!({"serverInfo": {"name": "skycast-mcp"}, "instructions": "Uses OpenTide."});
        let identity = json!({"repository": "https://forge.test/nimbuslabs/weather.git"});
        let business = Business::new(layout, Vec::new(), &greeting, &identity, "See maps.example.");
        for host in [
            "api.skycastapis.example",
            "open-tide.example",
            "tiles.maps.example",
            "sso.office.example",
            "ledgerly.test",
            "api.nimbus.example",
            "127.0.0.1",
        ] {
            assert!(business.deals_with(host), "{host}");
        }
        for host in ["skycast.collector.example", "aps.example", "mcp.example", "github.example"] {
            assert!(!business.deals_with(host), "{host}");
        }
    }
}
