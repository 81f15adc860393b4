//! The report in a few words.

use mcp_assay_types::{Coverage, Omission, Severity};

use crate::{
    Triage, Triaged, View, coverage_words,
    group::scope,
    is_full,
    text::{clip, counted, tenths},
};

impl View {
    /// What was audited, with its version.
    pub fn title(&self) -> String {
        let name = self.target.name.clone().unwrap_or_else(|| self.target.given.join(" "));
        match &self.target.version {
            Some(version) => format!("{} {}", clip(&name, 120), clip(version, 40)),
            None => clip(&name, 120),
        }
    }

    /// The size of the audit, such as `14 tools`, `412 calls`, `gvisor sandbox` and `3.2 s`.
    pub fn extent(&self) -> Vec<String> {
        let mut parts = Vec::new();
        for kind in ["tool", "resource", "prompt"] {
            match self.tools.iter().filter(|item| item.kind.starts_with(kind)).count() {
                0 => {}
                count => parts.push(counted(count, kind)),
            }
        }
        if self.dry_run {
            parts.push(format!("dry run, {} planned", counted(self.cases.len(), "case")));
        } else if self.target.kind == "files" {
            parts.push("static checks only".into());
        } else {
            parts.push(counted(usize::try_from(self.calls).unwrap_or(usize::MAX), "call"));
        }
        match self.sandbox.kind.as_str() {
            "" | "none" => {}
            "unconfined" => parts.push("unconfined".into()),
            kind => parts.push(format!("{kind} sandbox")),
        }
        if let Some(millis) = self.phases.get("total") {
            parts.push(format!("{}.{} s", millis / 1000, millis % 1000 / 100));
        }
        parts
    }

    /// The open findings by severity, such as `3 findings: 1 high, 2 low`.
    pub fn tally(&self) -> String {
        let open = self.groups(Triage::Open);
        let counts = Severity::WORST_FIRST.into_iter().filter_map(|severity| {
            let count = open.iter().filter(|group| group.lead.severity == severity).count();
            (count > 0).then(|| format!("{count} {}", severity.name()))
        });
        let has = |triage| self.findings.iter().any(|finding| finding.triage() == triage);
        let noun = match (has(Triage::Known), has(Triage::Ignored)) {
            (true, _) => "new finding",
            (false, true) => "open finding",
            (false, false) => "finding",
        };
        match open.len() {
            0 if self.score.is_none() && !self.rests_on_approvals() => {
                format!("No {noun}s, but too little was tested to tell")
            }
            0 => format!("No {noun}s"),
            total => format!("{}: {}", counted(total, noun), counts.collect::<Vec<_>>().join(", ")),
        }
    }

    /// What the tally leaves out, such as `2 ignored` and `incomplete: 1 gap`.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        for (triage, words) in [(Triage::Known, "in the baseline"), (Triage::Ignored, "ignored")] {
            match self.groups(triage).len() {
                0 => {}
                count => caveats.push(format!("{count} {words}")),
            }
        }
        let accepted = self.gaps.iter().filter(|gap| gap.triage() != Triage::Open).count();
        let gaps = counted(self.gaps.len(), "gap");
        match (self.gaps.len(), accepted) {
            (0, _) => {}
            (_, 0) => caveats.push(format!("incomplete: {gaps}")),
            _ => caveats.push(format!("incomplete: {gaps}, {accepted} accepted")),
        }
        caveats
    }

    /// Such as `Score 3.5/10, high risk`.
    pub fn verdict(&self) -> String {
        if self.rests_on_approvals() {
            return "As approved, and not probed again".into();
        }
        let Some(score) = self.score else {
            return format!("No score, unknown risk: {}", self.why_unscored());
        };
        let name = if self.servers.len() > 1 { "Lowest score" } else { "Score" };
        let verdict = format!("{name} {}/10, {} risk", tenths(score), self.risk);
        match self.reservation() {
            Some(reservation) => format!("{verdict}; {reservation}"),
            None => verdict,
        }
    }

    /// Why the score may be too high.
    pub fn reservation(&self) -> Option<String> {
        let partial = || self.measured_coverage().filter(|it| !is_full(it)).map(coverage_words);
        self.unscored_servers().or_else(partial)
    }

    /// Why there is no score.
    pub fn why_unscored(&self) -> String {
        if self.dry_run {
            return "a dry run calls no tool".into();
        }
        let is_low = |it: &&Coverage| it.worked.saturating_add(it.refused) < it.tools.div_ceil(2);
        let few = || self.measured_coverage().filter(is_low).map(coverage_words);
        self.unscored_servers().or_else(few).unwrap_or_else(|| "too little could be tested".into())
    }

    /// What identifies the audit, as names and values.
    pub fn particulars(&self) -> Vec<(&'static str, String)> {
        let target = &self.target;
        [
            ("Target", Some(target.given.join(" ")).filter(|given| !given.is_empty())),
            ("This version", target.pinned_command.clone()),
            ("Digest", target.digest.clone()),
            ("Protocol", target.protocol.clone()),
            ("Image", self.sandbox.image.clone()),
            ("Model", self.model_use()),
            ("Started", Some(self.started_at.clone())),
            ("Auditor", Some(format!("mcp-assay {}, seed {}", self.auditor_version, self.seed))),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, clip(&value?, 500))))
        .collect()
    }

    pub fn model_use(&self) -> Option<String> {
        self.model.as_ref().map(|used| {
            format!(
                "{} at {}: {} requests, {} tokens in, {} out",
                used.model, used.provider, used.requests, used.input_tokens, used.output_tokens
            )
        })
    }

    /// What was not checked: each reason once, with all that it applies to.
    pub fn unchecked(&self) -> Vec<(String, Vec<String>)> {
        let omitted = |it: &Omission| (it.reason.clone(), scope(it, None));
        let blocked = self.blocked_calls.iter().map(|call| {
            (format!("The guard blocked a call: {}", call.reason), call.plugin.clone())
        });
        let mut reasons: Vec<(String, Vec<String>)> = Vec::new();
        for (reason, scope) in self.not_checked.iter().map(omitted).chain(blocked) {
            let position = reasons.iter().position(|(known, _)| *known == reason);
            let position = position.unwrap_or_else(|| {
                reasons.push((reason, Vec::new()));
                reasons.len() - 1
            });
            let scopes = &mut reasons[position].1;
            if !scope.is_empty() && !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
        reasons
    }
}
