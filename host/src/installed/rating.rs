//! The score of a set of servers. Leaving a server untested never improves it.

use mcp_assay_types::{Penalty, Report, Severity};

/// A server's score, or for one that was never contacted, the most that its findings leave.
struct Rating {
    score: f64,
    risk: String,
    penalties: Vec<Penalty>,
    was_contacted: bool,
    has_serious_finding: bool,
}

#[derive(Default)]
pub struct Overall {
    lowest: Option<Rating>,
    /// Whether a server that is in use has no score.
    is_partial: bool,
}

impl Overall {
    /// Scores the report of a server that is in use. One that was never contacted gets no score.
    pub fn rate(&mut self, report: &mut Report, was_contacted: bool) {
        mcp_assay_audit::score::apply(report);
        let is_lowest = |score: &f64| self.lowest.as_ref().is_none_or(|it| *score < it.score);
        if let Some(score) = report.score.filter(is_lowest) {
            self.lowest = Some(Rating {
                score,
                risk: report.risk.clone(),
                penalties: report.penalties.clone(),
                was_contacted,
                has_serious_finding: report
                    .findings
                    .iter()
                    .any(|it| it.severity >= Severity::Medium),
            });
        }
        if !was_contacted {
            remove_score(report);
        }
        self.is_partial |= report.score.is_none();
    }

    /// Notes that there are servers of which nothing is known.
    pub fn note_unknown_servers(&mut self) {
        self.is_partial = true;
    }

    /// Gives `whole` the lowest score. If some server has no score, the lowest applies only if
    /// it comes with a finding of `medium` or above, so that a good score hides no untested server.
    pub fn apply(self, whole: &mut Report) {
        let applies =
            |it: &Rating| it.was_contacted && (it.has_serious_finding || !self.is_partial);
        match self.lowest.filter(applies) {
            Some(lowest) => {
                (whole.score, whole.risk) = (Some(lowest.score), lowest.risk);
                whole.penalties = lowest.penalties;
            }
            None => remove_score(whole),
        }
    }
}

pub fn remove_score(report: &mut Report) {
    (report.score, report.risk, report.penalties) = (None, "unknown".into(), Vec::new());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A report whose one finding is likely and has this severity.
    fn with_finding(severity: Severity) -> Report {
        let stored = include_str!("../../tests/reports/fixtures/version-1.json");
        let mut report: Report = serde_json::from_str(stored).unwrap();
        report.findings = vec![report.findings.remove(4)];
        report.findings[0].severity = severity;
        report.gaps.clear();
        report
    }

    fn overall(servers: impl IntoIterator<Item = (Report, bool)>) -> Option<f64> {
        let (mut overall, mut whole) = (Overall::default(), Report::default());
        for (mut report, was_contacted) in servers {
            overall.rate(&mut report, was_contacted);
            assert_eq!(report.score.is_some(), was_contacted);
        }
        overall.apply(&mut whole);
        whole.score
    }

    #[test]
    fn a_good_score_does_not_speak_for_a_server_that_was_not_tested() {
        let tested = |severity| (with_finding(severity), true);
        let untested = || (Report::default(), false);
        assert_eq!(overall([tested(Severity::Info), tested(Severity::Low)]), Some(9.8));
        assert_eq!(overall([tested(Severity::Low), untested()]), None);
        assert_eq!(overall([untested(), tested(Severity::Medium)]), Some(8.7));
        // What is known of the other is worse already.
        assert_eq!(
            overall([tested(Severity::Medium), (with_finding(Severity::High), false)]),
            None
        );
    }
}
