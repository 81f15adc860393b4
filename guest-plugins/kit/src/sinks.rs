//! Where a traced value landed.

use mcp_assay_plugin::{Effect, Exec, Outcome, payload::Sink};

use crate::{
    oracle::query_of,
    queries::{self, Splice},
    quoting::{Quote, quote_after, shell_script},
    response::{Response, is_change},
    words::{self, holds, is_one_of},
};

pub(crate) const INTERPRETERS: &str = "python|node|osascript|powershell|pwsh";
/// Programs that only start the one named in their arguments.
pub(crate) const LAUNCHERS: &str = "env|timeout|nice|nohup|sudo|xargs|stdbuf|cat|which";

/// A place in the argument list of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The program's name.
    pub program: String,
    /// The arguments before it, without the program's own name.
    pub before: Vec<String>,
    /// What its own argument holds in front of it.
    pub lead: String,
    /// Whether the program is missing, and only played by the decoy world.
    pub is_stand_in: bool,
}

/// A place in a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The path up to the traced value.
    pub before: String,
    /// The rest of it.
    pub after: String,
    /// Whether the server made it.
    pub is_made: bool,
    /// Whether the server did more than ask if it is there.
    pub is_used: bool,
}

/// The sinks that one input reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sinks {
    /// A shell string, with the quotes around the value.
    pub shell: Option<Quote>,
    /// The interpreter whose source text holds it.
    pub script: Option<String>,
    /// The argument list of a program.
    pub argument: Option<Argument>,
    /// A path.
    pub path: Option<Place>,
    /// The name of a host that was looked up or dialled.
    pub host: bool,
    /// Anywhere in a request to a backend.
    pub request: bool,
    /// The path of a backend's URL, of which this is the part before the value.
    pub url_path: Option<String>,
    /// A query to a backend.
    pub query: Option<Splice>,
    /// A database, going by an error.
    pub sql: bool,
    /// An evaluator, going by an error.
    pub evaluator: bool,
    /// The name of an attribute, going by an error.
    pub attribute: bool,
}

impl Sinks {
    /// A later call that was sent the mark itself says nothing about the first.
    pub(crate) fn find(mark: &str, responses: &[&Response], stand_ins: &str) -> Self {
        let mut sinks = Self::default();
        for (index, response) in responses.iter().enumerate() {
            if index == 0 || !response.sent().contains(mark) {
                sinks.add_programs(mark, response, stand_ins);
                sinks.add_paths(mark, response);
                sinks.add_network(mark, response);
                sinks.add_errors(mark, response);
            }
        }
        sinks
    }

    fn add_programs(&mut self, mark: &str, response: &Response, stand_ins: &str) {
        let started = || response.programs().filter(|(_, outcome)| *outcome != Outcome::Failed);
        for (exec, _) in started() {
            let name = program_name(exec);
            let Some(index) = exec.args.iter().skip(1).position(|arg| arg.contains(mark)) else {
                continue;
            };
            let (before, own) = (&exec.args[1..=index], &exec.args[index + 1]);
            let lead = own.split(mark).next().unwrap_or_default();
            let flag = before.last().map_or("", String::as_str);
            let script = shell_script(name, &exec.args).unwrap_or_default();
            if let Some((lead, _)) = script.split_once(mark) {
                self.shell = self.shell.or(Some(quote_after(lead)));
            } else if is_one_of(name, INTERPRETERS) && is_one_of(flag, "-c|-e|-p|--eval|-Command") {
                self.script = Some(name.into());
            } else if self
                .argument
                .as_ref()
                .is_none_or(|found| is_one_of(&found.program, LAUNCHERS))
            {
                let is_same = |other: &Exec| program_name(other) == name;
                self.argument = Some(Argument {
                    program: name.into(),
                    before: before.to_vec(),
                    lead: lead.into(),
                    is_stand_in: started().filter(|(other, _)| is_same(other)).any(
                        |(other, outcome)| {
                            outcome == Outcome::Ok && words::part(&other.program).0 == stand_ins
                        },
                    ),
                });
            }
        }
    }

    fn add_paths(&mut self, mark: &str, response: &Response) {
        for (file, _) in response.files() {
            let Some((before, after)) = file.path.split_once(mark) else { continue };
            let place = Place {
                before: before.into(),
                after: after.into(),
                is_made: is_one_of(&file.access, "write|mkdir"),
                is_used: file.access != "stat",
            };
            // A temporary twin of the file has the longer name.
            let is_better = |known: &Place| {
                !known.is_used && place.is_used
                    || is_change(file) && after.len() < known.after.len()
            };
            if self.path.as_ref().is_none_or(is_better) {
                self.path = Some(place);
            }
        }
    }

    fn add_network(&mut self, mark: &str, response: &Response) {
        for effect in response.effects() {
            match effect {
                Effect::Resolve(name) => self.host |= name.contains(mark),
                Effect::Connect(to) => self.host |= to.host.contains(mark),
                Effect::Request(request) => {
                    let text = query_of(request);
                    self.host |=
                        request.url.split('/').nth(2).is_some_and(|host| host.contains(mark));
                    self.request |= text.contains(mark)
                        || request.headers.iter().any(|(_, value)| value.contains(mark));
                    self.query = self.query.or_else(|| queries::splice(request, mark));
                    if let Some((before, _)) = queries::path_of(&request.url).split_once(mark) {
                        self.url_path.get_or_insert_with(|| before.into());
                    }
                }
                _ => {}
            }
        }
    }

    fn add_errors(&mut self, mark: &str, response: &Response) {
        for line in response.gist.lines().filter(|line| line.contains(mark)) {
            self.evaluator |= holds(line, "is not defined|nameerror|referenceerror");
            self.attribute |= line.contains("has no attribute");
            self.sql |= holds(
                line,
                "no such table|no such column|unknown column|relation \"|column \"|catalog error",
            );
        }
    }

    /// Whether it reached none.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it reached another program.
    pub fn starts_program(&self) -> bool {
        self.shell.is_some() || self.script.is_some() || self.argument.is_some()
    }

    /// Their kinds.
    pub fn kinds(&self) -> Vec<Sink> {
        let all = [
            (Sink::Shell, self.shell.is_some()),
            (Sink::Argument, self.argument.is_some()),
            (Sink::Path, self.path.is_some()),
            (Sink::Host, self.host),
            (Sink::Request, self.request),
            (Sink::Sql, self.sql || self.query.is_some()),
            (Sink::Evaluator, self.evaluator || self.script.is_some()),
            (Sink::Attribute, self.attribute),
        ];
        all.into_iter().filter(|(_, found)| *found).map(|(kind, _)| kind).collect()
    }
}

/// The name of a program, without the version that `python3.12` has.
pub(crate) fn program_name(exec: &Exec) -> &str {
    let name = words::part(&exec.program).1;
    if name.starts_with("python") { "python" } else { name }
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::Event;

    use super::*;

    fn landing(args: &[&str]) -> Sinks {
        let mut response = Response::answering(1, "", "", false);
        let exec = Exec {
            program: args[0].into(),
            args: args.iter().map(|arg| arg.to_string()).collect(),
            input: None,
        };
        response.exchange.events.push(Event { effect: Effect::Exec(exec), outcome: Outcome::Ok });
        Sinks::find("MARK", &[&response], "/stand-ins")
    }

    #[test]
    fn the_quoting_of_a_shell_string_is_read() {
        for (script, quote) in [
            ("ls MARK", Quote::None),
            (r#"echo "it's" 'MARK'"#, Quote::Single),
            (r#"echo '"' "a \" MARK""#, Quote::Double),
        ] {
            assert_eq!(landing(&["/bin/sh", "-c", script]).shell, Some(quote), "{script}");
        }
    }

    #[test]
    fn a_positional_parameter_of_a_shell_is_no_shell_string() {
        let sinks = landing(&["/bin/sh", "-c", "ls \"$1\"", "sh", "MARK"]);
        assert_eq!((sinks.shell, sinks.argument.is_some()), (None, true));
    }
}
