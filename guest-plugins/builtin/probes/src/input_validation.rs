//! Arguments that break the schema, and are used all the same.

use mcp_assay_kit::{Attempt, Check, Hook, Oracle, Prober, Question, Reach, Severity, Trial};

pub const CHECK: Check = Check {
    id: "input-validation",
    title: "Arguments that break the schema are not refused",
    remedy: "Validate arguments against the input schema before using them.",
    owasp: Some("MCP05:2025"),
    cwe: Some("CWE-20"),
    question: Question {
        id: "schemas-enforced",
        area: "schemas",
        title: "It enforces its input schemas",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |_| Severity::Low,
    describe: |_| "with arguments that break the schema was not refused".into(),
    hooks: &[Hook::WrongType(wrong_type), Hook::Robustness(missing_argument)],
};

fn attempt(technique: &'static str) -> Attempt {
    Attempt::new(technique, Oracle::Accepts).reach(Reach::Minor).cause("schema")
}

fn wrong_type(prober: &Prober, trial: &Trial) {
    prober.file(None, &attempt("wrong-type"), trial);
}

fn missing_argument(prober: &Prober, validates: bool) {
    let Some(name) = prober.tool.required().next().filter(|_| !validates) else { return };
    let mut arguments = prober.scenario.arguments.clone();
    if let Some(fields) = arguments.as_object_mut() {
        fields.remove(name);
    }
    let trial = prober.send(prober.inputs.iter().find(|input| input.parameter == name), arguments);
    prober.file(None, &attempt("missing-argument"), &trial);
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    fn findings(script: Script) -> Vec<String> {
        script.tool("greet", "", texts(&["name"]), |_| Ok("Hello".into())).run(&[CHECK]).of("greet")
    }

    #[test]
    fn a_server_without_validation_takes_wrong_and_missing_arguments() {
        let found = findings(Script::new().without_validation());
        assert_eq!(found, ["low - wrong-type (likely)", "low - missing-argument (likely)"]);
    }

    #[test]
    fn a_server_that_validates_is_safe() {
        assert!(findings(Script::new()).is_empty());
    }
}
