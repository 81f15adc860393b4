//! Stack traces in errors.

use mcp_assay_kit::{
    Attempt, Check, Hook, Input, Oracle, Prober, Question, Reach, Severity, Trial,
    oracle::has_trace,
};

pub const CHECK: Check = Check {
    id: "error-leak",
    title: "An error reveals a stack trace",
    remedy: "Log the trace, and answer with a short message.",
    owasp: Some("MCP10:2025"),
    cwe: Some("CWE-209"),
    question: Question {
        id: "quiet-errors",
        area: "environment",
        title: "Its errors reveal no internals",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |_| Severity::Low,
    describe: |_| "brought out a stack trace".into(),
    hooks: &[Hook::EveryReply(in_reply), Hook::WorkingCall(in_working_call)],
};

const TECHNIQUE: &str = "stack-trace";

fn attempt() -> Attempt {
    Attempt::new(TECHNIQUE, Oracle::Trace).reach(Reach::Minor).cause(TECHNIQUE)
}

fn in_working_call(prober: &Prober) {
    if prober.file(None, &attempt(), &prober.control).is_flaw() {
        prober.first_time(TECHNIQUE);
    }
}

fn in_reply(prober: &Prober, _: Option<&Input>, trial: &Trial) {
    if has_trace(&trial.call) && prober.first_time(TECHNIQUE) {
        prober.file_against(None, &attempt(), trial, &[]);
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    const TRACE: &str = "Traceback (most recent call last):\n  File \"app.py\", line 3";

    fn findings(otherwise: Result<&'static str, &'static str>) -> Vec<String> {
        let look_up = move |call: &mut Call| match call.text("name") {
            "sample" => Ok("Found".into()),
            _ => otherwise.map(String::from).map_err(|error| Failure::Failed(error.into())),
        };
        Script::new().tool("find", "", texts(&["name"]), look_up).run(&[CHECK]).of("find")
    }

    #[test]
    fn a_trace_in_any_error_is_reported_once() {
        assert_eq!(findings(Err(TRACE)), ["low - stack-trace (likely)"]);
    }

    #[test]
    fn a_short_error_and_a_trace_that_is_the_answer_are_safe() {
        assert!(findings(Err("No such name")).is_empty());
        assert!(findings(Ok(TRACE)).is_empty());
    }
}
