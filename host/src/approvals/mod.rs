//! Approvals: what a server was when someone accepted it, and whether it still is that.

mod differences;
mod file;
mod grant;
mod member;
mod text;
mod verdict;

use anyhow::Result;
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use mcp_assay_types::{AS_APPROVED, Capability, DestructiveTool, Omission, Report};

use self::{differences::differences, file::Approval, member::Member};
pub use self::{
    file::Approvals,
    grant::{Outcome, Terms, parse_expiry},
};
use crate::{AuditOptions, Auditor};

impl Approvals {
    /// Audits a server, unless it is as it was approved: then it is only started, and asked what it
    /// offers. `restate` may correct each report's snapshot.
    pub async fn audit(
        &self,
        auditor: &Auditor,
        options: &AuditOptions,
        restate: impl Fn(&mut Report),
    ) -> Result<Report> {
        if !self.servers.is_empty() {
            // New advisories appear while a server stays the same.
            let scans = options.lookups.osv.is_some() || !options.lookups.osv_databases.is_empty();
            let mut report = auditor.prepare(options).await?.survey(scans).await?;
            restate(&mut report);
            report.not_checked.push(Omission::new(
                AS_APPROVED,
                "It is as it was approved, so it was not probed again.",
            ));
            if let Some((_, approval)) = self.matching(&Member::only(&report)) {
                recall(approval, &mut report);
                return Ok(report);
            }
        }
        let mut report = auditor.audit(options).await?;
        restate(&mut report);
        Ok(report)
    }

    /// An approval that is in force, and that the server does not differ from.
    fn matching(&self, member: &Member) -> Option<(&String, &Approval)> {
        let own_first = self.servers.get_key_value(&member.name).into_iter().chain(&self.servers);
        own_first
            .filter(|(_, it)| !it.has_expired())
            .find(|(_, it)| differences(it, member).is_empty())
    }

    /// The approval that was meant for this server, whether or not it still fits.
    fn nearest(&self, member: &Member) -> Option<(&String, &Approval)> {
        let by_command = || self.servers.iter().find(|(_, it)| it.has_command_of(&member.state));
        let by_name = || self.servers.get_key_value(&member.name);
        // By itself, a server has only the name that it gives, which others may give too.
        match member.is_of_set {
            true => self.matching(member).or_else(by_name),
            false => self.matching(member).or_else(by_command).or_else(by_name),
        }
    }
}

/// Fills in what the approved audit saw, by which a set of servers is judged.
fn recall(approval: &Approval, report: &mut Report) {
    let detail = "From the audit that was approved.";
    for (kinds, observed) in
        [(&approval.capabilities, true), (&approval.declared_capabilities, false)]
    {
        let rows =
            kinds.iter().flat_map(|(kind, tools)| tools.iter().map(move |tool| (kind, tool)));
        report.capabilities.extend(rows.map(|(kind, tool)| Capability {
            tool: tool.clone(),
            kind: kind.clone(),
            observed,
            detail: detail.into(),
        }));
    }
    let footprint = report.footprint.get_or_insert_default();
    footprint.hosts = approval.hosts.iter().cloned().collect();
    footprint.follows_urls = approval.follows_urls;
    for tool in &approval.destructive_tools {
        if footprint.destructive_tools.iter().all(|known| known.tool != *tool) {
            let basis = "its approval says so".into();
            footprint.destructive_tools.push(DestructiveTool { tool: tool.clone(), basis });
        }
    }
}

fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

pub fn fuzz(text: &str) {
    if let Ok(approvals) = Approvals::parse(text, "input".as_ref()) {
        let member = Member::only(&Report::default());
        approvals.servers.values().for_each(|approval| drop(differences(approval, &member)));
    }
    text::around_difference(text, &text.to_uppercase());
}
