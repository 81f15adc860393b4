//! The servers that were not probed, because they are as they were approved.

use mcp_assay_types::{AS_APPROVED, ApprovalStatus, ServerSummary};

use crate::View;

impl View {
    pub fn is_as_approved(&self, server: &ServerSummary) -> bool {
        self.not_checked
            .iter()
            .any(|it| it.kind == AS_APPROVED && it.tool.as_ref() == Some(&server.name))
    }

    /// Whether it has no score because every server is as it was approved.
    pub fn rests_on_approvals(&self) -> bool {
        self.score.is_none()
            && self.not_checked.iter().any(|it| it.kind == AS_APPROVED)
            && self.approvals.iter().all(|it| it.status == ApprovalStatus::Approved)
    }

    /// A server's risk, or that it was not judged again.
    pub fn risk_of<'a>(&self, server: &'a ServerSummary) -> &'a str {
        if self.is_as_approved(server) { "approved" } else { &server.risk }
    }
}
