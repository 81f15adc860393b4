//! What a dry run would have sent.

use mcp_assay_types::CaseResult;

use crate::{View, WHOLE_SERVER, text::clip, timeline::words};

/// The cases for one tool, or for the server as a whole.
pub struct Planned<'a> {
    pub name: &'a str,
    pub cases: Vec<&'a CaseResult>,
}

impl View {
    /// Every tool with its cases, ordered by check. Empty unless this is a dry run.
    pub fn plan(&self) -> Vec<Planned<'_>> {
        let tools = self.tools.iter().map(|tool| Some(tool.name.as_str()));
        let mut plan = Vec::new();
        for tool in tools.chain([None]).filter(|_| self.dry_run) {
            let mut cases: Vec<&CaseResult> = Vec::new();
            for case in self.cases.iter().filter(|case| case.tool.as_deref() == tool) {
                cases.insert(cases.partition_point(|known| known.check <= case.check), case);
            }
            if tool.is_some() || !cases.is_empty() {
                plan.push(Planned { name: tool.unwrap_or(WHOLE_SERVER), cases });
            }
        }
        plan
    }

    pub fn check_ids(&self) -> Vec<&str> {
        self.checks.iter().map(|check| check.id.as_str()).collect()
    }
}

/// The case's last request in words, in at most `limit` characters.
pub fn last_call(case: &CaseResult, limit: usize) -> String {
    let in_words = case.request.as_ref().map(|request| words::request(request).1);
    clip(&in_words.unwrap_or_default(), limit)
}
