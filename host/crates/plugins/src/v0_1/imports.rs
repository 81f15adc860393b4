//! The host functions that a plugin may import.

use wasmtime::{Result, component::Resource};

use super::{
    bindings::mcp_assay::plugin::{
        audit, config, http, log, model, package, server, storage, types,
    },
    from_guest, to_guest,
};
use crate::{
    ModelFailure, Prompt,
    capabilities::{self, http::Message, storage::perform},
    limits::Stop,
    state::State,
};

impl types::Host for State {}

impl config::Host for State {
    async fn get(&mut self) -> Result<String> {
        self.in_time()?;
        Ok(self.plugin.config.clone())
    }
}

impl audit::Host for State {
    async fn get_surface(&mut self) -> Result<types::Surface> {
        Ok(to_guest::surface(&self.audit()?.surface()))
    }

    async fn get_layout(&mut self) -> Result<types::Layout> {
        Ok(to_guest::layout(&self.audit()?.layout()))
    }

    async fn settings(&mut self) -> Result<String> {
        Ok(self.audit()?.settings().to_string())
    }

    async fn facts(&mut self, prefix: String) -> Result<Vec<(String, String)>> {
        let facts = self.audit()?.facts(&prefix).into_iter();
        Ok(facts.map(|(key, value)| (key, value.to_string())).collect())
    }

    async fn gap(&mut self, omission: audit::Omission) -> Result<()> {
        self.audit()?.gap(from_guest::omission(self, omission)?);
        Ok(())
    }

    async fn not_checked(&mut self, omission: audit::Omission) -> Result<()> {
        self.audit()?.not_checked(from_guest::omission(self, omission)?);
        Ok(())
    }

    async fn add_capability(&mut self, capability: audit::Capability) -> Result<()> {
        self.audit()?.add_capability(from_guest::capability(self, capability)?);
        Ok(())
    }
}

impl server::Host for State {}

type Handle = Resource<server::Target>;

impl server::HostTarget for State {
    async fn call(&mut self, _: Handle, request: types::Request) -> Result<types::Exchange> {
        let (target, request) = (self.target()?.clone(), from_guest::request(request)?);
        let exchange = self.deadline.aside(target.call(request)).await.map_err(Stop::Other)?;
        Ok(to_guest::exchange(&exchange))
    }

    async fn token(&mut self, _: Handle) -> Result<String> {
        Ok(self.target()?.token())
    }

    async fn file_case(&mut self, _: Handle, case: types::Case) -> Result<()> {
        self.target()?.file_case(from_guest::case(self, case)?);
        Ok(())
    }

    async fn share(&mut self, _: Handle, key: String, value: String) -> Result<()> {
        self.keep(key.len() + value.len())?;
        self.target()?.share(key, from_guest::json("a fact", &value)?);
        Ok(())
    }

    async fn drop(&mut self, _: Handle) -> Result<()> {
        Ok(())
    }
}

impl log::Host for State {
    async fn write(&mut self, message: String) -> Result<()> {
        Ok(capabilities::log::write(self, &message)?)
    }
}

impl model::Host for State {
    async fn ask(
        &mut self,
        prompts: Vec<model::Prompt>,
    ) -> Result<Vec<Result<String, model::Failure>>> {
        let prompts = prompts.into_iter().map(|model::Prompt { system, user, schema, judging }| {
            Ok(Prompt { system, user, schema: from_guest::json("a schema", &schema)?, judging })
        });
        let prompts = prompts.collect::<Result<_, Stop>>()?;
        let answers = capabilities::model::ask(self, prompts).await?.into_iter();
        Ok(answers
            .map(|answer| match answer {
                Ok(value) => Ok(value.to_string()),
                Err(ModelFailure::Refused(why)) => Err(model::Failure::Refused(why)),
                Err(ModelFailure::Invalid(why)) => Err(model::Failure::Invalid(why)),
                Err(ModelFailure::Unavailable(why)) => Err(model::Failure::Unavailable(why)),
            })
            .collect())
    }
}

impl package::Host for State {
    async fn files(&mut self) -> Result<Vec<package::Entry>> {
        let files = capabilities::package::files(self).await?.into_iter();
        Ok(files.map(|(path, size)| package::Entry { path, size }).collect())
    }

    async fn read(&mut self, path: String) -> Result<Result<Vec<u8>, String>> {
        Ok(capabilities::package::read(self, path).await?)
    }

    async fn describe(&mut self, topic: String) -> Result<Result<String, String>> {
        Ok(capabilities::package::describe(self, topic).await?.map(|value| value.to_string()))
    }
}

impl http::Host for State {
    async fn fetch(&mut self, request: http::Request) -> Result<Result<http::Response, String>> {
        let http::Request { method, url, headers, body } = request;
        let answer = capabilities::http::fetch(self, &method, &url, Message { headers, body });
        Ok(answer.await?.map(|(status, Message { headers, body })| http::Response {
            status,
            headers,
            body,
        }))
    }
}

impl storage::Host for State {
    async fn read(&mut self, path: String) -> Result<Result<Option<Vec<u8>>, String>> {
        Ok(perform(self, path, |storage, path| storage.read(path)).await?)
    }

    async fn write(&mut self, path: String, content: Vec<u8>) -> Result<Result<(), String>> {
        Ok(perform(self, path, move |storage, path| storage.write(path, &content)).await?)
    }

    async fn remove(&mut self, path: String) -> Result<Result<(), String>> {
        Ok(perform(self, path, |storage, path| storage.remove(path)).await?)
    }

    async fn paths(&mut self) -> Result<Result<Vec<String>, String>> {
        Ok(perform(self, String::new(), |storage, _| storage.paths()).await?)
    }
}
