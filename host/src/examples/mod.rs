//! The `--examples` file: working arguments, and what the server's backends and programs answer.

pub mod save;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use mcp_assay_audit::{Caution, redact_credentials, redact_variable};
use mcp_assay_sandbox::{Answer, Canned, Persona, WorldSpec, guest_path::within};
use mcp_assay_types::{
    CannedAnswer, Object,
    payload::{Answers, ProgramAnswer, Route},
};
use serde::Deserialize;
use serde_json::Value;

const VERSION: u32 = 2;

#[derive(Default)]
pub struct Examples {
    /// For each tool, a list of argument objects.
    pub tools: Object,
    pub answers: BTreeMap<String, Answers>,
    pub backend: Vec<Canned>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "version")]
    _version: Option<u32>,
    tools: Option<Object>,
    answers: Option<BTreeMap<String, Tables>>,
    backend: Option<Vec<Reply>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tables {
    #[serde(default)]
    routes: Vec<Reply>,
    #[serde(default)]
    programs: Vec<Program>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Program {
    program: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    stdout: Value,
    #[serde(default)]
    status: u16,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    #[serde(default)]
    url: String,
    method: Option<String>,
    request_has: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, Value>,
    #[serde(default)]
    body: Value,
}

impl Examples {
    /// Puts the world's own names into the calls: that of sample files, and the home folder.
    pub fn adapt_to(&mut self, world: &WorldSpec) -> anyhow::Result<()> {
        let (plain, own) = (Persona::Plain, world.persona);
        let mut text = serde_json::to_string(&self.tools)?.replace(&plain.sample(), &own.sample());
        // It may be the user's real one.
        let mut given = world.shares.iter().map(|share| &share.guest).chain(&world.workdir);
        if !given.any(|path| within(path, &plain.home())) {
            text = text.replace(&format!("\"{}/", plain.home()), &format!("\"{}/", own.home()));
        }
        self.tools = serde_json::from_str(&text)?;
        Ok(())
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = mcp_assay_files::read_text(path)?;
        let loose: Value = mcp_assay_files::parse_yaml(&text, path.display())?;
        if let Some(version) = loose["version"].as_u64().filter(|version| *version > VERSION.into())
        {
            bail!("{} has version {version}; upgrade mcp-assay to read it", path.display());
        }
        let file = mcp_assay_files::parse_yaml(&text, path.display())?;
        Self::from_file(file).with_context(|| path.display().to_string())
    }

    fn from_file(File { tools, answers, backend, .. }: File) -> anyhow::Result<Self> {
        let mut tools = tools.unwrap_or_default();
        for (name, calls) in &mut tools {
            if calls.is_object() {
                *calls = Value::Array(vec![calls.take()]);
            }
            let fits = calls.as_array().is_some_and(|calls| calls.iter().all(Value::is_object));
            ensure!(
                fits,
                "the example for `{name}` must be an object of arguments, or a list of such objects"
            );
        }
        let answers = answers.into_iter().flatten().map(|(name, Tables { routes, programs })| {
            let read = || {
                let routes = routes.into_iter().map(Reply::route).collect::<Result<_, _>>()?;
                let programs =
                    programs.into_iter().map(Program::answer).collect::<Result<_, _>>()?;
                anyhow::Ok(Answers { routes, programs })
            };
            let answers = read().with_context(|| format!("the answers for `{name}`"))?;
            anyhow::Ok((name, answers))
        });
        Ok(Self {
            tools,
            answers: answers.collect::<Result<_, _>>()?,
            backend: backend.into_iter().flatten().map(Reply::canned).collect::<Result<_, _>>()?,
        })
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn redact(text: &str) -> String {
    redact_credentials(text, Caution::UserFiles).into_owned()
}

/// A canned answer as a report keeps it. One copied from a real backend may hold real tokens.
pub fn for_report(Canned { method, url_part, answer }: &Canned) -> CannedAnswer {
    let headers = answer.headers.iter();
    CannedAnswer {
        method: method.clone(),
        url: redact(url_part),
        status: answer.status,
        headers: headers
            .map(|(name, value)| (name.clone(), redact_variable(name, value)))
            .collect(),
        body: redact(&answer.body),
    }
}

pub fn from_report(kept: &CannedAnswer) -> Canned {
    let CannedAnswer { method, url, status, headers, body } = kept.clone();
    Canned { method, url_part: url, answer: Answer { status, headers, body } }
}

impl Program {
    fn answer(self) -> anyhow::Result<ProgramAnswer> {
        let Self { program, args, stdout, status } = self;
        ensure!(
            !program.is_empty() && !program.contains(['/', ' ']),
            "`{program}` is no program's name; leave out its folder, and put arguments in `args`"
        );
        let status = status.try_into().ok().context("a program's status must be from 0 to 255")?;
        Ok(ProgramAnswer { program, args, stdout: redact(&text(&stdout)), status })
    }
}

impl Reply {
    /// Plugins see a route, so it loses any real token.
    fn route(mut self) -> anyhow::Result<Route> {
        let request_has = self.request_has.take();
        ensure!(
            self.method.iter().all(|it| it.bytes().all(|letter| letter.is_ascii_alphabetic())),
            "a route's `method` must be one word, such as GET"
        );
        ensure!(
            (self.url.starts_with("http") || self.url.starts_with('*')) && !self.url.contains('?'),
            "a route's `url` must be a whole URL without its query, in which * stands for any text"
        );
        let CannedAnswer { method, url, status, headers, body } = for_report(&self.canned()?);
        Ok(Route { method, url, request_has, status, headers, body })
    }

    fn canned(self) -> anyhow::Result<Canned> {
        ensure!(self.request_has.is_none(), "`request_has` belongs to a route under `answers`");
        let status = self.status.unwrap_or(200);
        ensure!(
            (200..600).contains(&status),
            "a backend reply has the status {status}; use one from 200 to 599"
        );
        let mut headers: Vec<_> =
            self.headers.iter().map(|(name, value)| (name.clone(), text(value))).collect();
        let is_json = self.body.is_object() || self.body.is_array();
        if is_json && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            headers.push(("Content-Type".into(), "application/json".into()));
        }
        let answer = Answer { status, headers, body: text(&self.body) };
        Ok(Canned {
            method: self.method.map(|method| method.to_uppercase()),
            url_part: self.url,
            answer,
        })
    }
}
