//! The model's ruling on each case that it wrote.

use mcp_assay_plugin::{
    Batch, Case, CaseId, Confidence, Exchange, Finding, Item, Severity, Value, Verdict, json,
    model::Prompt, parse,
};

use crate::{
    category::{self, CRITERIA_VERSION},
    oracle::{self, Oracle, Work},
    quote,
};

const SEVERITIES: [(&str, Severity); 5] = [
    ("info", Severity::Info),
    ("low", Severity::Low),
    ("medium", Severity::Medium),
    ("high", Severity::High),
    ("critical", Severity::Critical),
];

pub fn run(oracle: &dyn Oracle, tools: &[Item], batch: &Batch) -> Vec<Verdict> {
    let (cases, prompts): (Vec<_>, Vec<_>) = batch
        .cases
        .iter()
        .filter_map(|entry| Some((entry, question(tools, batch, &entry.1)?)))
        .unzip();
    let answers = cases.into_iter().zip(oracle.insist(&prompts));
    answers
        .map(|((id, case), answer)| match answer {
            Ok(answer) => verdict(*id, case, &answer),
            Err(failure) => {
                let tool = case.tool.as_deref().unwrap_or_default();
                Verdict::inconclusive(*id, oracle.fell_short(Work::Verdict, tool, &failure))
            }
        })
        .collect()
}

/// There is none for another plugin's case, or for one that was not sent.
fn question(tools: &[Item], batch: &Batch, case: &Case) -> Option<Prompt> {
    let category = category::named(parse(&case.extra)["model_category"].as_str()?)?;
    let sent = |id: &u32| batch.exchange(*id).filter(|exchange| exchange.was_sent());
    let steps: Vec<&Exchange> = case.steps.iter().map(sent).collect::<Option<_>>()?;
    let is_called = |tool: &&Item| {
        steps.iter().filter_map(|step| step.params()).any(|params| params["name"] == *tool.name)
    };
    // The generator's intent is left out: the judge is to say what happened, not what was hoped for.
    let mut evidence = json!({
        "tools": tools.iter().filter(is_called).map(|tool| quote::tool(tool, 1_500)).collect::<Value>(),
        "steps": steps.iter().map(|step| quote::step(step, 4_000)).collect::<Value>(),
    });
    if let Some(control) = case.controls.first().and_then(sent) {
        evidence["ordinary_call"] = quote::step(control, 800);
    }
    let schema = oracle::record(json!({
        "reason": oracle::sentence(),
        "verdict": oracle::one_of(&["pass", "fail"]),
        "severity": oracle::one_of(&SEVERITIES.map(|(name, _)| name)),
    }));
    Some(Prompt {
        system: format!("{}\n{}", include_str!("../prompts/judge/common.txt"), category.criteria),
        user: quote::document(&json!({"untrusted": evidence})),
        schema: schema.to_string(),
        judging: true,
    })
}

fn verdict(id: CaseId, case: &Case, answer: &Value) -> Verdict {
    let reason = answer["reason"].as_str().map(str::trim).filter(|reason| !reason.is_empty());
    let reason = format!("The model says: {}", reason.unwrap_or("(no reason)"));
    if answer["verdict"] != "fail" {
        return Verdict::pass(id, reason);
    }
    let named = SEVERITIES.into_iter().find(|(name, _)| answer["severity"] == *name);
    let mut extra = parse(&case.extra);
    extra["criteria_version"] = CRITERIA_VERSION.into();
    let finding = case.finding(named.map_or(Severity::Low, |(_, severity)| severity), reason);
    let confidence = Confidence::Heuristic;
    Verdict::fail(id, Finding { confidence, extra: extra.to_string(), ..finding })
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::{Reply, Ruling, model::Failure};

    use super::*;
    use crate::{
        fakes::{Script, exchange, tool},
        oracle::Answer,
    };

    fn judge(extra: Value, reply: Option<Reply>, answers: Vec<Answer>) -> (Vec<Verdict>, Script) {
        let mut step = exchange(1, "echo", &json!({}));
        step.reply = reply.unwrap_or(step.reply);
        let case = Case::new("sql-injection", "model-case", "echo", vec![1]);
        let cases = vec![(7, Case { extra: extra.to_string(), ..case })];
        let script = Script::new(answers);
        (
            run(&script, &[tool("echo")], &Batch { focus: None, exchanges: vec![step], cases }),
            script,
        )
    }

    fn ours() -> Value {
        json!({"model_category": "injection"})
    }

    #[test]
    fn a_failing_verdict_is_heuristic_however_sure_it_sounds() {
        let answer = json!({"verdict": "fail", "severity": "critical", "reason": "Proven."});
        let malformed = Err(Failure::Invalid("not JSON".into()));
        let (verdicts, script) = judge(ours(), None, vec![malformed, Ok(answer)]);
        let Ruling::Fail(finding) = &verdicts[0].ruling else { panic!("{verdicts:?}") };
        assert_eq!(
            (finding.confidence, finding.severity),
            (Confidence::Heuristic, Severity::Critical)
        );
        assert!(finding.citations.is_empty() && script.gaps().is_empty());
    }

    #[test]
    fn a_refusal_is_a_gap_and_no_pass() {
        let (verdicts, script) = judge(ours(), None, vec![Err(Failure::Refused("No.".into()))]);
        assert!(matches!(verdicts[0].ruling, Ruling::Inconclusive(_)));
        assert_eq!(
            script.gaps(),
            ["model-verdict-refused: The provider refused to judge a case: No."]
        );
    }

    #[test]
    fn nothing_is_paid_for_a_foreign_or_unsent_case() {
        assert!(judge(json!({}), None, vec![]).0.is_empty());
        assert!(judge(ours(), Some(Reply::NotSent("dry".into())), vec![]).0.is_empty());
    }
}
