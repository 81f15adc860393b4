//! Learns what a tool's helper programs must print.
//!
//! A program is answered for only if it is missing, or is the client of something that is not
//! there. One that works stays real, since its effects are what proves an argument injection.

use mcp_assay_plugin::{
    Effect, Exec, Outcome as Attempt, Request, Value, json, parse,
    payload::{LiteralTest, OtherRequest, ProgramAnswer, Sensed, ToolSource, Wanted, usual_answer},
};

use super::backend::{
    complaints, leaves,
    shape::{self, Shaper},
    table::{Asked, Table},
};
use crate::{
    quoting::SHELLS,
    response::{Outcome, Response, is_good},
    runner::Runner,
    schema::Pattern,
    sinks::{INTERPRETERS, LAUNCHERS, program_name},
    tool::Tool,
    words::{self, holds, is_one_of},
};

/// For one tool, over all its searches.
const MAX_CALLS: u32 = 14;
const MAX_SENSES: u32 = 3;
const MAX_RUNS: usize = 8;
const MAX_LINES: usize = 12;
/// Web clients get their answers from the stand-in backend.
const WEB_CLIENTS: &str = "curl|wget|chrome|chromium|chromium-browser|google-chrome";
/// What a program says when the thing that it manages is not there.
const ABSENT: &str = "daemon|device|emulator|cluster|connection refused|cannot connect|\
    unable to connect|failed to connect|logged in|log in|login|credentials|not running|display";
/// These have no daemon to miss, and can make no container inside a sandbox.
const CONTAINER_ENGINES: &str = "podman|buildah|nerdctl";
const TABLE: &str = "NAME     STATUS    ID   AGE\nsample   Running   1    1d\n";
const DEVICES: &str = "List of devices attached\nemulator-5554\tdevice model:sample\n";
const VERSION: &str = "sample version 1.0.0\n";
const OTHERS: [&str; 4] = ["sample\n", "1\n", "sample\t1\tsample\tsample\n", "name: sample\n"];

/// One use of a helper program.
#[derive(Clone)]
struct Run {
    program: String,
    args: Vec<String>,
    /// Those of its arguments that tell it from other uses, whatever the tool's input.
    key: Vec<String>,
}

impl Run {
    fn of(exec: &Exec, input: &str) -> Self {
        let args = exec.args.get(1..).unwrap_or_default().to_vec();
        let is_word = |arg: &&String| {
            arg.starts_with(char::is_alphabetic)
                && arg.chars().all(|it| it.is_ascii_alphabetic() || it == '-')
                && !input.contains(&format!("\"{arg}\""))
        };
        let is_mode =
            |arg: &&String| is_one_of(arg, "json|--json|--version") || arg.ends_with("=json");
        let subcommand = args.iter().filter(|arg| is_word(arg) && !is_mode(arg)).take(2);
        let key = subcommand.chain(args.iter().find(is_mode)).cloned().collect();
        Self { program: program_name(exec).into(), args, key }
    }

    fn is_answered_by(&self, answer: &ProgramAnswer) -> bool {
        answer.program == self.program && answer.args == self.key
    }

    fn says(&self, phrases: &str) -> bool {
        self.args.iter().any(|arg| holds(&arg.to_ascii_lowercase(), phrases))
    }
}

/// Repairs the output of the programs that `response` ran, and gives the furthest response.
pub fn improve(runner: &Runner, tool: &Tool, arguments: &Value, response: Response) -> Response {
    if is_good(&response) || response.programs().next().is_none() {
        return response;
    }
    let source: ToolSource = runner.audit.fact(&tool.id()).unwrap_or_default();
    let mut learner = Learner {
        runner,
        arguments,
        shaper: Shaper::new(runner.audit, tool, arguments, &source),
        source: &source,
        table: Table::load(runner.audit, tool),
        tried: Vec::new(),
        senses: 0,
    };
    let key = format!("learning/{}/programs", tool.id());
    let spent_before: u32 = runner.audit.fact_at(&key).unwrap_or_default();
    let (mut spent, mut latest) = (spent_before, response);
    let mut best = (learner.table.answers.clone(), learner.rank(&latest), latest.clone());
    while spent < MAX_CALLS && !is_good(&latest) && learner.change(&latest) {
        learner.table.send(runner, tool);
        latest = runner.call(tool, arguments).call;
        spent += if latest.broke() || latest.is_slow() { MAX_CALLS / 3 } else { 1 };
        let rank = learner.rank(&latest);
        if rank > best.1 {
            best = (learner.table.answers.clone(), rank, latest.clone());
        }
    }
    if learner.table.answers != best.0 {
        learner.table.answers = best.0;
        learner.table.send(runner, tool);
    }
    if spent > spent_before {
        runner.server.share(&key, &json!(spent));
    }
    best.2
}

struct Learner<'a> {
    runner: &'a Runner<'a>,
    arguments: &'a Value,
    source: &'a ToolSource,
    shaper: Shaper<'a>,
    table: Table,
    tried: Vec<ProgramAnswer>,
    senses: u32,
}

impl Learner<'_> {
    fn rank(&self, response: &Response) -> (bool, bool, bool, usize) {
        let worked = response.outcome == Outcome::Worked;
        (is_good(response), worked, !response.broke(), self.runs(response).len())
    }

    /// The different uses of programs that may be answered for, in order.
    fn runs(&self, response: &Response) -> Vec<Run> {
        let marker = self.runner.audit.layout.marker.as_deref().unwrap_or_default();
        let (input, mut runs) = (self.arguments.to_string(), Vec::<Run>::new());
        for (exec, _) in response.programs().filter(|(_, outcome)| *outcome != Attempt::Failed) {
            let run = Run::of(exec, &input);
            let is_ours = words::part(&exec.program).0 == words::part(marker).0
                || self.table.answers.programs.iter().any(|it| it.program == run.program);
            let is_exempt = [SHELLS, INTERPRETERS, LAUNCHERS, WEB_CLIENTS]
                .iter()
                .any(|list| is_one_of(&run.program, list));
            let is_new = runs.iter().all(|it| (&it.program, &it.key) != (&run.program, &run.key));
            if !is_exempt && is_new && (is_ours || cannot_work(&run.program, response)) {
                runs.extend((runs.len() < MAX_RUNS).then_some(run));
            }
        }
        runs
    }

    /// Gives one of the call's programs an output that it has not had. Returns whether there was any.
    fn change(&mut self, response: &Response) -> bool {
        let runs = self.runs(response);
        let Some(last) = runs.last() else { return false };
        let repaired = self.output(last).and_then(|old| self.repaired(last, &old, response));
        if repaired.is_some_and(|stdout| self.set(last, stdout)) {
            return true;
        }
        // The last program is likeliest to be why the call stopped.
        runs.iter().rev().any(|run| {
            let guesses = self.guesses(run, response);
            guesses.into_iter().any(|stdout| self.set(run, stdout))
        })
    }

    fn output(&self, run: &Run) -> Option<Value> {
        let answer = self.table.answers.programs.iter().find(|it| run.is_answered_by(it))?;
        serde_json::from_str(&answer.stdout).ok().filter(|it: &Value| !it.is_number())
    }

    fn set(&mut self, run: &Run, stdout: String) -> bool {
        let Run { program, key: args, .. } = run.clone();
        let answer = ProgramAnswer { program, args, stdout, status: 0 };
        if self.tried.contains(&answer) {
            return false;
        }
        self.tried.push(answer.clone());
        let programs = &mut self.table.answers.programs;
        programs.retain(|old| !run.is_answered_by(old));
        programs.push(answer);
        programs.sort_by_key(|answer| std::cmp::Reverse(answer.args.len()));
        true
    }

    /// The JSON output `old`, with what the sensor or the server's error says that it lacks.
    fn repaired(&mut self, run: &Run, old: &Value, response: &Response) -> Option<String> {
        let asked = Asked::default();
        let sensed = self.wanted(run, response);
        let shaped = sensed.map(|wanted| self.shaper.conform(old.clone(), &wanted.schema, &asked));
        let new = shaped.filter(|new| new != old).unwrap_or_else(|| {
            let complaints = complaints::read(words::head(&response.text, 16_000));
            complaints::apply(&self.shaper, old, &complaints, &asked)
        });
        (new != *old).then(|| new.to_string())
    }

    fn wanted(&mut self, run: &Run, response: &Response) -> Option<Wanted> {
        let Request::Rpc(rpc) = &response.exchange.request else { return None };
        self.senses += 1;
        if self.senses > MAX_SENSES || response.broke() {
            return None;
        }
        let request =
            OtherRequest::Sense { method: rpc.method.clone(), params: parse(&rpc.params) };
        let sensed: Sensed =
            serde_json::from_value(self.runner.server.call(&request.into()).result()?).ok()?;
        let mut of_programs = sensed.wanted.into_iter().filter(|it| it.method.is_empty());
        of_programs.rfind(|it| it.url == run.program && shape::says_something(&it.schema))
    }

    /// Outputs of each kind, with the likeliest first.
    fn guesses(&self, run: &Run, response: &Response) -> Vec<String> {
        let asked = Asked::default();
        let shaped = self.source.answers.iter().take(2);
        let shaped = shaped.map(|schema| self.shaper.conform(usual_answer(), schema, &asked));
        let documents = [usual_answer(), json!([leaves::record()])].into_iter().chain(shaped);
        let documents = Vec::from_iter(documents.map(|document| document.to_string()));

        let mut guesses = Vec::new();
        guesses.extend(run.says("version").then(|| VERSION.into()));
        if run.says("json|inspect") || holds(&response.gist, "json|expecting value") {
            guesses.extend(documents.clone());
        }
        guesses.extend(run.says("devices").then(|| DEVICES.into()));
        guesses.push(TABLE.into());
        guesses.extend(expected_lines(self.source));
        guesses.extend(OTHERS.map(String::from).into_iter().chain(documents));
        guesses
    }
}

/// Whether an installed program turned to a service or a device that is not there.
fn cannot_work(program: &str, response: &Response) -> bool {
    let is_its_own = |effect: &Effect| match effect {
        Effect::Request(request) => request.headers.iter().any(|(name, value)| {
            name == "user-agent" && value.to_ascii_lowercase().starts_with(program)
        }),
        Effect::Connect(to) => to.host.starts_with('/') && to.host.contains(program),
        _ => false,
    };
    is_one_of(program, CONTAINER_ENGINES)
        || holds(&response.gist, ABSENT)
        || response.effects().any(is_its_own)
}

/// A line for each pattern and phrase that the tool's code looks for.
fn expected_lines(source: &ToolSource) -> Option<String> {
    let phrases = source.guards.iter().filter_map(|(_, literal)| match literal.test {
        LiteralTest::Contains | LiteralTest::StartsWith | LiteralTest::Matches => {
            literal.value.as_str()
        }
        _ => None,
    });
    let line = |text: &str| match text.contains(['\\', '(', '[', '^', '*', '+']) {
        true => Pattern::new(text)?.samples(1).next(),
        false => Some(text.to_owned()),
    };
    let lines = source.looks_for.iter().map(String::as_str).chain(phrases).filter_map(line);
    let lines = lines.filter(|line| line.len() > 2 && !leaves::is_bad(&json!(line)));
    let text: String = lines.take(MAX_LINES).map(|line| line + "\n").collect();
    (!text.is_empty()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_use_is_known_by_words_that_are_not_the_tools_input() {
        let key = |line: &str| {
            let args = line.split(' ').map(String::from).collect();
            let exec = Exec { program: "/usr/bin/fleet".into(), args, input: None };
            Run::of(&exec, r#"{"kind": "pods"}"#).key.join(" ")
        };
        assert_eq!(key("fleet get pods -o json"), "get json");
        assert_eq!(key("fleet -s a1 node list --all more"), "node list");
    }

    #[test]
    fn lines_match_what_the_source_looks_for_but_report_no_error() {
        let looks_for = [r"^Serial: (\d+)$", "error", "Forwarding from"].map(String::from).into();
        let lines = expected_lines(&ToolSource { looks_for, ..ToolSource::default() });
        assert_eq!(lines.as_deref(), Some("Serial: 1\nForwarding from\n"));
    }
}
