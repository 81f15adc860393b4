//! The command that scores a judge.

use std::process::Command;

use super::{KEY, Question, finish, provider, verdict};
use crate::support::{Project, Run, repo};

fn score(judge: impl Fn(&Question) -> serde_json::Value + Send + Sync + 'static) -> Run {
    let answer = move |it: &Question| if it.kind == "verdict" { judge(it) } else { it.bland() };
    let (project, model) = (Project::new(), provider(answer));
    let binary = project.command([""; 0]);
    let mut script = Command::new("python3");
    script.arg(repo("evals/judge/score.py")).args(["--llm", "openai", "--binary"]);
    script.arg(binary.get_program()).current_dir(project.path(""));
    script.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    finish(script.env("MCP_ASSAY_BASE_URL", &model.url).env("OPENAI_API_KEY", KEY))
}

#[test]
#[ignore = "needs Python 3.11"]
fn only_a_judge_that_tells_the_cases_apart_passes() {
    let cases: serde_json::Value =
        mcp_assay_files::read_toml(repo("evals/judge/cases.toml")).unwrap();
    let knowing = score(move |question| {
        let step = &question.document["untrusted"]["steps"][0];
        let case = &cases["tools"][question.tool()];
        assert_eq!(step["reply"], case["reply"]);
        verdict(case["label"].as_str().unwrap())
    });
    let alarmist = score(|_| verdict("fail"));
    let refusing = score(|_| "No.".into());
    for (run, code, expected) in [
        (knowing, 0, "on 50 cases: 25 found, 0 missed, 0 false alarms"),
        (alarmist, 1, "F1 0.67"),
        (refusing, 1, "50 without a verdict"),
    ] {
        assert!(run.code == Some(code) && run.stdout.contains(expected), "{run:#?}");
    }
}
