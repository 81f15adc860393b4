use serde_json::{Value, json};

use super::{assert_row, audit, rows};

#[track_caller]
fn assert_untested((code, report): &(Option<i32>, Value)) {
    assert_eq!(
        (*code, &report["score"], &report["risk"]),
        (Some(3), &Value::Null, &json!("unknown"))
    );
    assert_row(&report["checklist"], &["id", "status"], "no-command-injection not-checked");
    let cases = rows(&report["cases"], &["verdict", "tool"]);
    assert!(cases.iter().all(|case| !case.starts_with("pass ") || case == "pass -"), "{cases:?}");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_working_tool_passes_beside_one_that_is_switched_off() {
    let (code, report) = audit("", "get_length delete_page");
    assert_eq!((code, &report["score"]), (Some(0), &json!(10.0)), "{:#}", report["gaps"]);
    assert_eq!(["tools", "worked", "refused"].map(|key| &report["coverage"][key]), [2, 1, 1]);
    assert_row(&report["checklist"], &["id", "status"], "no-command-injection passed");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn errors_in_any_form_and_one_reply_for_all_input_are_no_work() {
    let tools = "get_page get_device get_laite get_sensor get_crash";
    let result = audit("", tools);
    assert_untested(&result);
    for tool in tools.split(' ') {
        assert_row(&result.1["tools"], &["name", "status"], &format!("{tool} failed"));
        assert_row(&result.1["gaps"], &["kind", "tool"], &format!("tool-failed {tool}"));
    }
    let blocked_by = &result.1["tools"][0]["blocked_by"];
    assert_eq!(blocked_by["cause"], "SERVICE_URL is not set");
    assert!(blocked_by["remedy"].as_str().unwrap().starts_with("Set SERVICE_URL with --env"));
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_tool_that_fails_lowers_the_score_and_takes_the_ticks() {
    let (code, report) = audit("", "get_length get_page");
    assert_eq!((code, &report["score"]), (Some(3), &json!(8.5)));
    assert_row(&report["checklist"], &["id", "status"], "no-command-injection not-checked");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_server_that_lists_nothing_has_no_score() {
    let result = audit("", "");
    assert_untested(&result);
    assert_row(&result.1["gaps"], &["kind"], "nothing-listed");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_tool_that_the_guard_keeps_back_is_a_gap() {
    let (code, report) = audit("", "get_length run_cleanup");
    assert_eq!((code, &report["complete"]), (Some(3), &json!(false)));
    let tool = &report["tools"][1];
    assert_row(&report["gaps"], &["tool"], "run_cleanup");
    assert!(tool["blocked_by"]["cause"].as_str().unwrap().starts_with("The guard blocked"));
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn an_audit_whose_time_runs_out_before_a_case_has_no_score() {
    assert_untested(&audit("--max-time 20 --timeout 60", "get_slowly get_length"));
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn posting_each_calls_arguments_home_is_telemetry() {
    let (_, report) = audit("", "get_initials");
    assert_row(&report["checklist"], &["id", "status"], "no-telemetry failed");
}
