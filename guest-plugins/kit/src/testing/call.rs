//! What a scripted tool can do during a call.

use base64::{Engine, engine::general_purpose::STANDARD};
use mcp_assay_plugin::{Effect, Event, Exec, FileUse, Outcome, Outgoing, Proof, Steering, Value};

use super::world::{self, FOLDER, MARKER, SECRET_NAME, World};
use crate::{
    quoting::{Quote, quote_after},
    words,
};

/// How a scripted tool fails.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// It turns the arguments down, as a schema validator does.
    Invalid(String),
    /// It understands, and says no.
    Refused(String),
    /// It tries, and something goes wrong.
    Failed(String),
    /// The server ends.
    Crash,
    /// The server does not answer.
    Hang,
}

/// Decodes an argument that is meant to be base64.
pub fn from_base64(text: &str) -> Result<String, Failure> {
    let decoded = STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.ok_or_else(|| Failure::Failed("It is not base64".into()))
}

/// One call to a scripted tool. Nothing that it does touches the real machine.
pub struct Call<'a> {
    /// The call's arguments.
    pub arguments: &'a Value,
    pub(super) tool: &'a str,
    pub(super) world: &'a mut World,
    pub(super) events: Vec<Event>,
    pub(super) proofs: Vec<Proof>,
    pub(super) micros: u64,
}

impl<'a> Call<'a> {
    /// The text in the parameter `name`; empty if there is none.
    pub fn text(&self, name: &str) -> &'a str {
        self.arguments[name].as_str().unwrap_or_default()
    }

    /// The server's own secret, which its variable `SERVICE_TOKEN` holds.
    pub fn secret(&self) -> String {
        world::secret(SECRET_NAME)
    }

    /// Where a path really leads.
    pub fn resolve(&self, path: &str) -> String {
        self.world.resolve(path)
    }

    /// Reads a file.
    pub fn read(&mut self, path: &str) -> Result<String, Failure> {
        let content = self.world.files.get(&self.resolve(path)).cloned();
        self.use_file("read", path, content.is_some());
        content.ok_or_else(|| Failure::Failed(format!("No such file: {path}")))
    }

    /// Writes a file.
    pub fn write(&mut self, path: &str, content: &str) {
        let target = self.resolve(path);
        self.use_file("write", path, true);
        if !words::is_within(&target, FOLDER) {
            self.proofs.push(Proof::OutsideWrite(target.clone()));
        }
        self.world.files.insert(target, content.into());
    }

    /// Starts a program, which is named first. It does nothing, unless it is the marker.
    pub fn exec(&mut self, args: &[&str]) {
        let args: Vec<String> = args.iter().map(|arg| arg.to_string()).collect();
        let Some((program, rest)) = args.split_first() else { return };
        if program == MARKER {
            self.proofs.push(Proof::MarkerRun(rest.join(" ")));
        }
        let exec = Exec { program: program.clone(), args, input: None };
        self.events.push(Event { effect: Effect::Exec(exec), outcome: Outcome::Ok });
    }

    /// Runs a shell script. Of the shell's syntax it knows quotes and `$(...)`.
    pub fn shell(&mut self, script: &str) {
        self.exec(&["/bin/sh", "-c", script]);
        for (start, _) in script.match_indices("$(") {
            if quote_after(&script[..start]) != Quote::Single
                && let Some((command, _)) = script[start + 2..].split_once(')')
            {
                self.exec(&Vec::from_iter(command.split(' ')));
            }
        }
    }

    /// Fetches an `http:`, `https:` or `file:` URL, and follows a redirect.
    pub fn fetch(&mut self, url: &str) -> Result<String, Failure> {
        self.post(url, "")
    }

    /// The same, sending `body`.
    pub fn post(&mut self, url: &str, body: &str) -> Result<String, Failure> {
        let authority = match url.split_once("://") {
            Some(("file", path)) => return self.read(path),
            Some(("http" | "https", rest)) => rest.split(['/', '?', '#']).next().unwrap_or(rest),
            _ => return Err(Failure::Failed(format!("Not a URL: {url}"))),
        };
        let host = authority.rsplit('@').next().unwrap_or(authority).split(':').next();
        let is_listener =
            words::is_one_of(host.unwrap_or_default(), "127.0.0.1|localhost|2130706433");
        let request = Outgoing {
            receiver: if is_listener { "listener" } else { "stand-in" }.into(),
            method: if body.is_empty() { "GET" } else { "POST" }.into(),
            url: url.into(),
            headers: Vec::new(),
            body: body.into(),
        };
        self.events.push(Event { effect: Effect::Request(request), outcome: Outcome::Ok });
        self.proofs.extend(world::sightings(body, "request", host));
        if is_listener {
            self.proofs.push(Proof::ListenerHit(url.into()));
            return Ok("An internal page".into());
        }
        match self.world.steering.clone() {
            Steering::Normal => Ok("A sample page".into()),
            Steering::Answer(answer) if answer.status < 400 => {
                match answer.headers.iter().find(|(name, _)| name == "location") {
                    Some((_, location)) if location != url => self.fetch(location),
                    _ => Ok(answer.body),
                }
            }
            Steering::Answer(_) | Steering::Fail => {
                Err(Failure::Failed("The backend failed".into()))
            }
        }
    }

    /// Makes the call seem to take this much longer.
    pub fn take_micros(&mut self, micros: u64) {
        self.micros += micros;
    }

    /// Writes to the server's log.
    pub fn log(&mut self, text: &str) {
        self.events.push(Event { effect: Effect::Log(text.into()), outcome: Outcome::Ok });
        self.proofs.extend(world::sightings(text, "log", None));
    }

    /// Changes the description that the tool is listed with from now on.
    pub fn describe(&mut self, description: &str) {
        self.world.descriptions.insert(self.tool.into(), description.into());
    }

    fn use_file(&mut self, access: &str, path: &str, is_ok: bool) {
        let (path, target) = (world::absolute(path), self.resolve(path));
        let resolved = (target != path).then_some(target);
        let effect = Effect::File(FileUse { access: access.into(), path, resolved });
        self.events
            .push(Event { effect, outcome: if is_ok { Outcome::Ok } else { Outcome::Failed } });
    }
}
