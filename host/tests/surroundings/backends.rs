use super::{assert_injections, assert_replays, proven, run};
use crate::support::Project;

const TOOLS: [&str; 6] = [
    "behind_argument",
    "behind_list",
    "behind_state",
    "behind_status",
    "behind_text_id",
    "behind_xml",
];

#[test]
#[ignore = "needs bubblewrap and python3"]
fn python_flaws_behind_answers_are_found_and_replay_from_the_report_alone() {
    let (project, source) = (Project::new(), include_str!("backends.py"));
    assert_injections(&project, "server.py", source, &TOOLS);
    assert_replays(&project, source, TOOLS.len());
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn node_flaws_behind_answers_are_found() {
    assert_injections(&Project::new(), "server.cjs", include_str!("backends.cjs"), &TOOLS);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn an_answer_that_the_server_keeps_is_repaired_for_all_its_tools() {
    let report = run(&Project::new(), "run", "server.py", include_str!("kept.py")).report();
    assert_eq!(proven(&report, "command-injection"), ["first", "second", "third"]);
}
