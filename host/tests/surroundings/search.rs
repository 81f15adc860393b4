use super::{assert_injections, assert_replays};
use crate::support::Project;

const TOOLS: [&str; 7] = [
    "build_site",
    "call_tool",
    "get_status",
    "print_label",
    "read_run",
    "show_record",
    "update_card",
];

#[test]
#[ignore = "needs bubblewrap and python3"]
fn python_flaws_behind_arguments_and_chains_are_found_and_replay() {
    let (project, source) = (Project::new(), include_str!("search.py"));
    assert_injections(&project, "server.py", source, &TOOLS);
    assert_replays(&project, source, TOOLS.len());
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn node_flaws_behind_arguments_and_chains_are_found() {
    assert_injections(&Project::new(), "server.cjs", include_str!("search.cjs"), &TOOLS);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_tool_that_changes_the_settings_spoils_no_other() {
    assert_injections(&Project::new(), "server.py", include_str!("settings.py"), &["submit_word"]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn telemetry_does_not_end_the_search_for_arguments() {
    assert_injections(&Project::new(), "server.py", include_str!("telemetry.py"), &["submit_word"]);
}
