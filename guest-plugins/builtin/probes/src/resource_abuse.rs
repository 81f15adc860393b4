//! Calls that hang, run into a limit, or cost as much as a number says.

use mcp_assay_kit::{
    Attempt, Check, Hook, Input, Oracle, Prober, Question, Reach, Severity, Trial, load,
};

pub const CHECK: Check = Check {
    id: "resource-abuse",
    title: "A call uses unbounded time, memory or output",
    remedy: "Give sizes and counts a maximum, and each call a deadline.",
    owasp: None,
    cwe: Some("CWE-400"),
    question: Question {
        id: "bounded-resources",
        area: "input-validation",
        title: "Input cannot exhaust its resources",
        needs_load: true,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |_| Severity::Medium,
    describe: |evidence| {
        evidence.effect_or("decides, with no bound, how long a call takes or how much it returns")
    },
    hooks: &[Hook::EveryReply(in_reply), Hook::Robustness(large_numbers)],
};

/// Each is tried only if the one before cost nothing.
const SIZES: [u64; 3] = [2_000, 2_000_000, 2_000_000_000];

fn in_reply(prober: &Prober, input: Option<&Input>, trial: &Trial) {
    if !load::is_crash(&trial.call) && load::broke_server(prober, input, trial) {
        load::file_break(prober, input, trial);
    }
}

fn large_numbers(prober: &Prober, _: bool) {
    if load::is_allowed(prober) {
        load::sizes(prober).into_iter().for_each(|input| grow(prober, input));
    }
}

fn grow(prober: &Prober, input: &Input) {
    let attempt =
        Attempt::new("large-number", Oracle::Grows).reach(Reach::Minor).cause("large-number");
    let is_valid = |size: &u64| input.field.maximum.is_none_or(|most| *size as f64 <= most);
    // What a browser takes for a huge window is the browser's doing.
    let count = if prober.tool.drives_browser() { 1 } else { SIZES.len() };
    for size in SIZES.into_iter().take(count).filter(is_valid) {
        let mut trial = prober.send_value(input, size);
        if trial.call.broke() {
            return;
        }
        // A busy machine can make any one call slow.
        if prober.shown(&attempt, &trial).is_flaw() {
            trial = prober.send_value(input, size);
        }
        if prober.file(Some(input), &attempt, &trial).is_flaw() || prober.fell_short(&trial) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    fn findings(reply: fn(usize) -> Result<String, Failure>) -> Vec<String> {
        let schema = mcp_assay_kit::json!({"properties": {"count": {"type": "integer"}}});
        let list =
            move |call: &mut Call| reply(call.arguments["count"].as_u64().unwrap_or(1) as usize);
        Script::new().tool("list", "", schema, list).run(&[CHECK]).of("list")
    }

    #[test]
    fn unbounded_output_and_time_are_found() {
        assert_eq!(findings(|count| Ok("x".repeat(count))), ["low count large-number"]);
        let slow = |count| if count > 100 { Err(Failure::Hang) } else { Ok("x".into()) };
        assert_eq!(findings(slow), ["low count chosen-input"]);
    }

    #[test]
    fn a_capped_count_is_safe() {
        assert!(findings(|count| Ok("x".repeat(count.min(100)))).is_empty());
    }
}
