//! How much harm a flaw can do.

use mcp_assay_plugin::{Proof, Severity};

use crate::{attempt::Standing, check};

pub fn severity(
    check: &str,
    standing: Standing,
    proof: Option<&Proof>,
    is_proven: bool,
) -> Severity {
    let is_limited = standing == Standing::Limited;
    match check {
        _ if standing == Standing::Minor => Severity::Low,
        _ if matches!(proof, Some(Proof::MarkerRun(_))) => Severity::Critical,
        // A file was opened, and nothing says that it should not have been.
        check::PATH | check::SSRF if !is_proven && !is_limited => Severity::Low,
        _ if !is_proven => Severity::Medium,
        check::COMMAND | check::CODE => Severity::Critical,
        check::PATH | check::SSRF if !is_limited => Severity::Medium,
        check::CRASH | check::ABUSE => Severity::Medium,
        _ => Severity::High,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crossing_a_limit_weighs_more_than_having_none() {
        for check in [check::PATH, check::SSRF] {
            assert_eq!(severity(check, Standing::Unguarded, None, true), Severity::Medium);
            assert_eq!(severity(check, Standing::Limited, None, true), Severity::High);
            assert_eq!(severity(check, Standing::Limited, None, false), Severity::Medium);
        }
    }
}
