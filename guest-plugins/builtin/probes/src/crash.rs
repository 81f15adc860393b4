//! Calls that end the server: any that was sent, and odd values sent for this purpose.

use mcp_assay_kit::{
    Attempt, Check, Hook, Input, Kind, Oracle, Outcome, Prober, Question, Severity, Trial, Value,
    load,
};

pub const CHECK: Check = Check {
    id: "crash",
    title: "A call ends the server",
    remedy: "Catch errors in each handler, also those of background work, and answer with an \
        error result.",
    owasp: None,
    cwe: Some("CWE-248"),
    question: Question {
        id: "survives-bad-input",
        area: "input-validation",
        title: "Bad input does not crash it",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |_| Severity::Medium,
    describe: |evidence| evidence.effect_or("ended the server"),
    hooks: &[
        Hook::EveryReply(in_reply),
        Hook::WorkingCall(in_working_call),
        Hook::Robustness(odd_values),
    ],
};

const ODD_TEXT: &str = "\u{0}%\u{202e}\u{1f600}(\\";
const LONG_TEXT: usize = 20_000;

fn in_reply(prober: &Prober, input: Option<&Input>, trial: &Trial) {
    if load::is_crash(&trial.call) && load::broke_server(prober, input, trial) {
        load::file_break(prober, input, trial);
    }
}

/// A wait or a limit here says that the audit's own limits are too tight, and is a gap.
fn in_working_call(prober: &Prober) {
    let trial = &prober.control;
    if load::is_crash(&trial.call) {
        load::file_break(prober, None, trial);
    } else if !trial.call.broke() {
        prober.file(None, &Attempt::new("ordinary-call", Oracle::Breaks), trial);
    }
}

/// The hooks on every reply file what comes of these.
fn odd_values(prober: &Prober, _: bool) {
    if !load::is_allowed(prober) {
        return;
    }
    // A program that is given an empty operand may wait for one on its input.
    let starts_program = prober.control.call.programs().next().is_some();
    let for_text = if starts_program { &prober.expecting_hangs() } else { prober };
    for text in [String::new(), ODD_TEXT.into(), format!("{}!", "a".repeat(LONG_TEXT))] {
        let fits = |input: &&Input| {
            let field = &input.field;
            // That would only be the same flaw again, at the cost of a timeout.
            let would_hang = text.len() > LONG_TEXT && prober.has_shown("redos", "long-run", input);
            field.kind == Kind::Text
                && !would_hang
                && !field.shaped
                && field.maximum.is_none_or(|most| text.len() as f64 <= most)
        };
        send_to_all(
            for_text,
            &Vec::from_iter(prober.inputs.iter().filter(fits)),
            text.as_str().into(),
        );
    }
    for number in [0, -1] {
        send_to_all(prober, &load::sizes(prober), number.into());
    }
}

/// Being refused is the right answer here, so only a crash is worth a call for each input.
fn send_to_all(prober: &Prober, inputs: &[&Input], value: Value) {
    if inputs.len() > 1 {
        let mut arguments = prober.scenario.arguments.clone();
        inputs.iter().for_each(|input| input.put(&mut arguments, value.clone()));
        let call = prober.send(None, arguments).call;
        if !call.broke() || call.outcome == Outcome::Hung {
            return;
        }
    }
    for input in inputs {
        prober.send_value(input, value.clone());
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    fn findings(on_empty_title: Failure) -> Vec<String> {
        let post = move |call: &mut Call| match call.text("title") {
            "" => Err(on_empty_title.clone()),
            _ => Ok("Posted".into()),
        };
        Script::new().tool("post", "", texts(&["body", "title"]), post).run(&[CHECK]).of("post")
    }

    #[test]
    fn a_crash_is_blamed_on_the_input_that_causes_it() {
        assert_eq!(findings(Failure::Crash), ["medium title chosen-input"]);
    }

    #[test]
    fn an_error_is_no_crash() {
        assert!(findings(Failure::Failed("The title is empty".into())).is_empty());
    }
}
