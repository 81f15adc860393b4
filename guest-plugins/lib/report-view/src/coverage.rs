//! How many tools worked, and why the others did not.

use mcp_assay_types::{Coverage, ServerSummary, ToolStatus};

use crate::{View, text::counted};

/// The tools that did not work for one and the same cause.
pub struct Blocker<'a> {
    pub status: ToolStatus,
    pub cause: &'a str,
    pub remedy: &'a str,
    pub tools: Vec<&'a str>,
}

impl Blocker<'_> {
    /// The server's own policy is an answer, not a hole in the audit.
    pub fn is_policy(&self) -> bool {
        self.status == ToolStatus::Refused
    }
}

/// Such as `3 of 20 tools worked`.
pub fn coverage_words(&Coverage { tools, worked, refused, .. }: &Coverage) -> String {
    let all = counted(tools, "tool");
    match (tools, refused) {
        (0, _) => "No tool was listed".into(),
        (_, 0) => format!("{worked} of {all} worked"),
        _ => format!("{worked} of {all} worked, and the server switches {refused} off"),
    }
}

/// Whether each tool either worked or is switched off.
pub fn is_full(coverage: &Coverage) -> bool {
    coverage.worked.saturating_add(coverage.refused) >= coverage.tools
}

/// Such as `3 of 20`; empty if that is not known.
pub fn worked_share(server: &ServerSummary) -> String {
    server.coverage.map(|it| format!("{} of {}", it.worked, it.tools)).unwrap_or_default()
}

impl View {
    /// The coverage, if the audit was one that calls tools and measured how far they got.
    pub fn measured_coverage(&self) -> Option<&Coverage> {
        self.coverage.as_ref().filter(|_| self.calls_tools())
    }

    /// How many tools worked, or that the report does not say. `None` if none was to be called.
    pub fn coverage_line(&self) -> Option<String> {
        let unmeasured = || {
            (self.calls_tools() && self.calls > 0)
                .then(|| "This report does not say how many tools worked".into())
        };
        let words = |coverage: &Coverage| {
            let share =
                coverage.code.and_then(|it| (100 * it.ran as u64).checked_div(it.lines as u64));
            let code = share.map(|share| format!("; {share}% of its own code ran"));
            coverage_words(coverage) + &code.unwrap_or_default()
        };
        self.measured_coverage().map(words).or_else(unmeasured)
    }

    fn calls_tools(&self) -> bool {
        !self.dry_run && self.target.kind != "files"
    }

    /// Each cause once: first the one that holds back the most tools, and last the server's policy.
    pub fn blockers(&self) -> Vec<Blocker<'_>> {
        let mut found: Vec<Blocker> = Vec::new();
        for tool in self.tools.iter().filter(|item| item.kind == "tool") {
            let (Some(status), Some(why)) = (tool.status, &tool.blocked_by) else {
                continue;
            };
            if status == ToolStatus::Worked
                || status == ToolStatus::NotCalled && !self.calls_tools()
            {
                continue;
            }
            let (cause, remedy) = (why.cause.as_str(), why.remedy.as_str());
            let is_same =
                |it: &&mut Blocker| (it.status, it.cause, it.remedy) == (status, cause, remedy);
            match found.iter_mut().find(is_same) {
                Some(known) => known.tools.push(&tool.name),
                None => found.push(Blocker { status, cause, remedy, tools: vec![&tool.name] }),
            }
        }
        // The standard sort would add much code to each reporter.
        let rank = |it: &Blocker| (!it.is_policy(), it.tools.len());
        let mut ordered: Vec<Blocker> = Vec::new();
        for blocker in found {
            ordered.insert(ordered.partition_point(|it| rank(it) >= rank(&blocker)), blocker);
        }
        ordered
    }

    /// How many of the servers that are switched on have no score, in words.
    pub(crate) fn unscored_servers(&self) -> Option<String> {
        let is_on = |server: &&ServerSummary| {
            let mut off = self.not_checked.iter().filter(|it| it.kind == "switched-off");
            off.all(|it| it.tool.as_ref() != Some(&server.name)) && !self.is_as_approved(server)
        };
        let on = || self.servers.iter().filter(is_on);
        match on().filter(|server| server.score.is_none()).count() {
            0 => None,
            count => Some(format!(
                "{count} of {} untested or barely tested",
                counted(on().count(), "server")
            )),
        }
    }
}

/// A tool's status in words.
pub fn status_words(status: ToolStatus) -> &'static str {
    match status {
        ToolStatus::Invalid => "rejected all input",
        ToolStatus::NotCalled => "not called",
        ToolStatus::Refused => "switched off",
        ToolStatus::Worked | ToolStatus::Failed => status.name(),
    }
}

/// Such as `and 7 more causes, for 12 tools`.
pub fn further_causes(rest: &[Blocker]) -> String {
    let tools = rest.iter().map(|blocker| blocker.tools.len()).sum();
    format!("and {}, for {}", counted(rest.len(), "more cause"), counted(tools, "tool"))
}
