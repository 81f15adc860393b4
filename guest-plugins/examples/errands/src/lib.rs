//! An example plugin that uses each capability.
//!
//! `--plugin-config 'errands:do=["write a 1", "read a"]'` names the errands, and each outcome
//! becomes an `info` finding. `ask` needs a manifest that also asks for `model`.

use mcp_assay_plugin::{
    Finding, Scanner, Severity, Value, config, export, http, log, model, package, storage,
};

struct Errands;

export!(Errands: Scanner);

impl Scanner for Errands {
    fn scan() -> Result<Vec<Finding>, String> {
        let config = config();
        let errands = config["do"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let findings = errands.enumerate().map(|(index, errand)| {
            let outcome = run(errand).unwrap_or_else(|error| format!("error: {error}"));
            let finding = Finding::new("errands/outcome", "errand", Severity::Info, outcome);
            Finding { subject: Some(format!("{index:03}")), ..finding }
        });
        Ok(findings.collect())
    }
}

fn run(errand: &str) -> Result<String, String> {
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let done = |()| "done".to_owned();
    match errand.split(' ').collect::<Vec<_>>()[..] {
        ["log", line] => {
            log::write(line);
            Ok(done(()))
        }
        ["write", path, content] => storage::write(path, content.as_bytes()).map(done),
        ["read", path] => Ok(storage::read(path)?.map_or("absent".into(), text)),
        ["remove", path] => storage::remove(path).map(done),
        ["paths"] => Ok(storage::paths()?.join(" ")),
        ["files"] => {
            Ok(package::files().into_iter().map(|file| file.path).collect::<Vec<_>>().join(" "))
        }
        ["source", path] => package::read(path).map(text),
        ["describe", topic] => package::describe(topic),
        ["get", url] => {
            let (method, url) = ("GET".into(), url.into());
            http::fetch(&http::Request { method, url, headers: vec![], body: vec![] })
                .map(|response| format!("{} {}", response.status, text(response.body)))
        }
        ["ask", question] => {
            let (system, user, schema) = ("Answer briefly.".into(), question.into(), "{}".into());
            let mut answers = model::ask(&[model::Prompt { system, user, schema, judging: false }]);
            answers.remove(0).map_err(|failure| format!("{failure:?}"))
        }
        _ => Err(format!("no errand `{errand}`")),
    }
}
