use super::{assert_row, audit, rows};
use crate::support::serious_findings;

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_changing_counter_proves_no_injection() {
    let (_, report) = audit("", "query_orders");
    assert_row(&report["cases"], &["check"], "sql-injection");
    assert_eq!(serious_findings(&report), [""; 0]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn telemetry_beside_a_refusal_does_not_undo_it() {
    let (_, report) = audit("--env-plain CHATTY=1", "read_note");
    assert_row(&report["cases"], &["check", "verdict"], "input-validation pass");
    let checks = rows(&report["findings"], &["check"]);
    assert!(checks.iter().all(|check| check == "unexpected-egress"), "{checks:?}");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_declared_read_through_a_file_address_is_a_capability() {
    let (_, report) = audit("", "read_address");
    let capabilities = report["capabilities"].as_array().unwrap();
    let reads = capabilities.iter().find(|it| it["kind"].as_str().unwrap().contains("file"));
    assert_eq!(reads.map(|it| &it["observed"]), Some(&true.into()), "{capabilities:#?}");
}
