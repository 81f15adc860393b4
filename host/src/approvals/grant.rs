//! Records the servers of a report as approved.

use anyhow::{Result, bail, ensure};
use jiff::{Span, civil::Date};
use mcp_assay_types::{Report, Severity};

use super::{
    Approvals,
    differences::differences,
    file::{Accepted, Approval, Day},
    member::Member,
    text::Normaliser,
    today,
    verdict::accept,
};

/// What the user asks for.
pub struct Terms {
    /// The servers to approve; empty for all.
    pub servers: Vec<String>,
    /// The name for the one server of a report.
    pub name: Option<String>,
    pub expires: Option<Date>,
    /// The least severity that must be accepted.
    pub threshold: Severity,
}

pub enum Outcome {
    /// A line for each server.
    Approved(Vec<String>),
    /// A line for each finding or gap that is open.
    Refused(Vec<String>),
}

/// A date, or a number of days such as `90d`.
pub fn parse_expiry(text: &str) -> Result<Date, &'static str> {
    let days = text.trim().strip_suffix('d').and_then(|days| days.parse::<i64>().ok());
    let date = match days {
        Some(days) => Span::new().try_days(days).and_then(|span| today().checked_add(span)),
        None => text.trim().parse(),
    };
    let date =
        date.map_err(|_| "give a date as YEAR-MONTH-DAY, or a number of days such as 90d")?;
    if date < today() { Err("that day has passed") } else { Ok(date) }
}

impl Approvals {
    /// Changes nothing unless every server can be approved.
    pub fn grant(&mut self, mut report: Report, terms: &Terms) -> Result<Outcome> {
        let members = chosen(&report, terms)?;
        let (mut granted, mut lines, mut open) = (Vec::new(), Vec::new(), Vec::new());
        for member in &members {
            let name = self.name_for(member, &report, terms)?;
            let earlier = self.servers.get(&name).filter(|it| {
                member.is_of_set || terms.name.is_none() || it.has_command_of(&member.state)
            });
            let earlier = earlier.or(self.matching(member).map(|(_, approval)| approval));
            // An expiry asks for each reason to be given again.
            if let Some(earlier) = earlier.filter(|earlier| !earlier.has_expired()) {
                accept(earlier, member, &mut report);
            }
            let mut approval = settle(member, &report, terms.threshold, &mut open);
            if !member.was_probed {
                let Some((known, earlier)) = self.matching(member) else {
                    bail!(
                        "{name} was not probed, and {} does not have it; audit it without --approvals",
                        self.path.display()
                    );
                };
                ensure!(
                    terms.expires.is_none(),
                    "{name} was not probed; to renew its approval, audit it without --approvals, or leave it out with --server"
                );
                let mut kept = earlier.clone();
                approval.accepted.retain(|new| !earlier.accepted.contains(new));
                kept.accepted.extend(approval.accepted);
                lines.push(format!("{name}: unchanged"));
                granted.push((known.clone(), kept));
            } else if !approval.switched_off
                || earlier.is_none_or(|it| it.switched_off) && !approval.accepted.is_empty()
            {
                let in_force = earlier.filter(|it| !it.has_expired()).and_then(|it| it.expires);
                approval.expires = terms.expires.map(Day).or(in_force);
                approval.approved = earlier.and_then(|it| it.approved);
                if earlier != Some(&approval) {
                    approval.approved = Some(Day(today()));
                }
                lines.push(summary(&name, &approval, earlier.map(|it| differences(it, member))));
                granted.push((name, approval));
            }
        }
        if terms.servers.is_empty() {
            let is_a_servers =
                |at: usize| members.iter().any(|it| it.gaps.iter().any(|(own, _)| *own == at));
            let others = report
                .gaps
                .iter()
                .enumerate()
                .filter(|(at, gap)| !is_a_servers(*at) && gap.ignored.is_none());
            open.extend(others.map(|(_, gap)| {
                format!("{}  gap {}: {}", gap.fingerprint, gap.omission.kind, gap.omission.reason)
            }));
        }
        if !open.is_empty() {
            return Ok(Outcome::Refused(open));
        }
        ensure!(
            !granted.is_empty(),
            "every server of the report is switched off, so there is nothing to approve"
        );
        self.servers.extend(granted);
        Ok(Outcome::Approved(lines))
    }

    fn name_for(&self, member: &Member, report: &Report, terms: &Terms) -> Result<String> {
        if let Some(name) = terms.name.as_ref().or(member.is_of_set.then_some(&member.name)) {
            return Ok(name.clone());
        }
        let by_command = self.servers.iter().find(|(_, it)| it.has_command_of(&member.state));
        let compared = report.approvals.first().and_then(|it| it.approval.as_ref());
        let name = by_command.map(|(name, _)| name).or(compared).unwrap_or(&member.name);
        if let Some(other) = self.servers.get(name).filter(|_| by_command.is_none()) {
            bail!(
                "{name} is approved as `{}`, which is another command. Replace that with --name '{name}', or add this one with another --name",
                other.command
            );
        }
        Ok(name.clone())
    }
}

fn chosen(report: &Report, terms: &Terms) -> Result<Vec<Member>> {
    ensure!(
        !report.dry_run,
        "the report is of a dry run, which tests nothing; audit the server first"
    );
    ensure!(
        report.target.kind != "files",
        "the report is of a scan, which starts no server; audit it with `mcp-assay run`"
    );
    ensure!(
        !report.notices.iter().any(|notice| notice.starts_with(crate::triage::EXCERPT)),
        "the report is an excerpt, which hides findings; approve the whole report"
    );
    let mut members = Member::all(report);
    if let Some(name) = terms.servers.iter().find(|name| members.iter().all(|it| it.name != **name))
    {
        bail!(
            "no server is named `{name}`; there are: {}",
            Vec::from_iter(members.iter().map(|it| &*it.name)).join(", ")
        );
    }
    members.retain(|member| terms.servers.is_empty() || terms.servers.contains(&member.name));
    ensure!(
        terms.name.is_none() || members.len() == 1,
        "--name is for one server; choose it with --server"
    );
    if let Some(member) = members.iter().find(|member| member.state.command.is_empty()) {
        bail!(
            "the report does not say exactly what {} runs; audit it again with this mcp-assay",
            member.name
        );
    }
    Ok(members)
}

/// The server's state with what was accepted. What is still open goes into `open`.
fn settle(
    member: &Member,
    report: &Report,
    threshold: Severity,
    open: &mut Vec<String>,
) -> Approval {
    let mut approval = member.state.clone();
    let with = |accepted: &Accepted, reason: &String| Accepted {
        reason: Normaliser(&[]).text(reason),
        ..accepted.clone()
    };
    for (at, accepted) in &member.findings {
        let (finding, label) = (&report.findings[*at], label(accepted));
        match &finding.ignored {
            Some(reason) => approval.accepted.push(with(accepted, reason)),
            None if finding.severity < threshold => drop(approval.noted.insert(label)),
            None => open.push(format!(
                "{}  {}: {label}. {}",
                finding.fingerprint, member.name, finding.message
            )),
        }
    }
    for (at, accepted) in &member.gaps {
        let gap = &report.gaps[*at];
        match &gap.ignored {
            Some(reason) => approval.accepted.push(with(accepted, reason)),
            None => open.push(format!(
                "{}  {}: {}. {}",
                gap.fingerprint,
                member.name,
                label(accepted),
                gap.omission.reason
            )),
        }
    }
    approval.accepted.sort_by_cached_key(|it| (std::cmp::Reverse(it.severity), label(it)));
    approval.accepted.dedup();
    approval
}

/// Such as `high path-traversal in read_note`.
fn label(accepted: &Accepted) -> String {
    let rating = accepted.severity.map_or("gap", Severity::name);
    let kind = accepted.gap.as_ref().or(accepted.check.as_ref()).map_or("", String::as_str);
    let place = accepted.tool.as_ref().or(accepted.subject.as_ref()).map(|it| format!(" in {it}"));
    format!("{rating} {kind}{}", place.unwrap_or_default())
}

fn summary(name: &str, approval: &Approval, differences: Option<Vec<String>>) -> String {
    let mut line = format!("{name}: approved");
    line.extend(approval.expires.map(|last| format!(" until {}", last.0)));
    if approval.unaudited || approval.switched_off {
        line += ", without an audit";
    }
    line.extend(approval.tools_that_worked.as_ref().map(|share| format!(", {share} tools worked")));
    if !approval.accepted.is_empty() {
        line += &format!(", {} accepted", approval.accepted.len());
    }
    line.extend(differences.into_iter().flatten().map(|difference| format!("; it {difference}")));
    line
}
