//! One server of a report, in the terms of an approval.

use mcp_assay_types::{
    AS_APPROVED, Coverage, Finding, Footprint, Gap, PathKind, Report, ServerSummary, Snapshot,
    payload::{Fields, FindingExtra},
};

use super::{
    file::{Accepted, Approval},
    text::Normaliser,
    verdict::CHECK,
};

pub struct Member {
    pub name: String,
    /// Whether a client's configuration gave it its name.
    pub is_of_set: bool,
    /// False if it was only asked what it offers.
    pub was_probed: bool,
    /// What approving it would record, without dates and acceptances.
    pub state: Approval,
    /// The position of each finding in the report, and what would accept it.
    pub findings: Vec<(usize, Accepted)>,
    pub gaps: Vec<(usize, Accepted)>,
}

impl Member {
    pub fn all(report: &Report) -> Vec<Self> {
        match report.servers.is_empty() {
            true => vec![Self::only(report)],
            false => report.servers.iter().map(|server| Self::of(report, Some(server))).collect(),
        }
    }

    /// The server of a report on one.
    pub fn only(report: &Report) -> Self {
        Self::of(report, None)
    }

    fn of(report: &Report, server: Option<&ServerSummary>) -> Self {
        let (snapshot, footprint, coverage) = match server {
            Some(server) => (&server.snapshot, &server.footprint, server.coverage),
            None => (&report.snapshot, &report.footprint, report.coverage),
        };
        let snapshot = snapshot.clone().unwrap_or_default();
        let normal = Normaliser(&snapshot.abbreviations);
        let own = |name: &str| own_name(report, server, name).map(|name| normal.text(name));
        let omits = |kind: &str| {
            let mut omissions = report.not_checked.iter().filter(|it| it.kind == kind);
            omissions.any(|it| server.is_none_or(|server| it.tool.as_ref() == Some(&server.name)))
        };

        let mut state = started(&snapshot, normal);
        state.switched_off = omits("switched-off");
        state.unaudited = !state.switched_off && footprint.is_none();
        state.tools_that_worked =
            coverage.map(|Coverage { worked, tools, .. }| format!("{worked} of {tools}"));
        footprint.iter().for_each(|footprint| add_footprint(&mut state, footprint, normal));
        for (name, item) in report.tools.iter().filter_map(|it| Some((own(&it.name)?, it))) {
            let definitions = match item.kind.as_str() {
                "tool" => &mut state.tools,
                "prompt" => &mut state.prompts,
                "resource-template" => &mut state.resource_templates,
                // Resources come and go with the server's data.
                _ => continue,
            };
            let mut definition = normal.value(&item.definition);
            if let Some(fields) =
                definition.as_object_mut().filter(|it| it.get("name").is_some_and(|it| *it == name))
            {
                fields.shift_remove("name");
            }
            // A second definition under one name must not hide behind the first.
            let mut key = name;
            while definitions.contains_key(&key) {
                key += " (again)";
            }
            definitions.insert(key, definition);
        }
        for (tool, capability) in
            report.capabilities.iter().filter_map(|it| Some((own(&it.tool)?, it)))
        {
            let kinds = if capability.observed {
                &mut state.capabilities
            } else {
                &mut state.declared_capabilities
            };
            kinds.entry(capability.kind.clone()).or_default().insert(tool);
        }

        let has = |print: &String| server.is_none_or(|server| server.fingerprints.contains(print));
        let of_finding = |finding: &Finding| {
            let prefix = server.map(|server| format!("{}: ", server.name)).unwrap_or_default();
            let subject =
                finding.subject.as_deref().map(|it| it.strip_prefix(&prefix).unwrap_or(it));
            let advisories =
                finding.evidence.iter().flat_map(|it| FindingExtra::of(&it.extra).advisories);
            Accepted {
                check: Some(finding.check.clone()),
                severity: Some(finding.severity),
                tool: finding.tool.as_deref().and_then(own),
                parameter: finding.parameter.as_deref().map(|it| normal.text(it)),
                subject: subject.map(|it| normal.text(it)),
                advisories: advisories.collect(),
                ..Accepted::default()
            }
        };
        let of_gap = |Gap { omission, .. }: &Gap| Accepted {
            gap: Some(omission.kind.clone()),
            check: omission.check.clone(),
            tool: omission.tool.as_deref().and_then(own),
            ..Accepted::default()
        };
        let findings = report
            .findings
            .iter()
            .enumerate()
            .filter(|(_, it)| has(&it.fingerprint) && it.check != CHECK);
        let gaps = report.gaps.iter().enumerate().filter(|(_, it)| has(&it.fingerprint));
        let name = server.map(|server| &server.name).or(report.target.name.as_ref());
        Self {
            name: name.map_or_else(|| state.command.clone(), |name| Normaliser(&[]).text(name)),
            is_of_set: server.is_some(),
            was_probed: !omits(AS_APPROVED),
            findings: findings.map(|(at, finding)| (at, of_finding(finding))).collect(),
            gaps: gaps.map(|(at, gap)| (at, of_gap(gap))).collect(),
            state,
        }
    }
}

/// The name of a tool without its server's, if it is this server's.
fn own_name<'a>(report: &Report, server: Option<&ServerSummary>, name: &'a str) -> Option<&'a str> {
    let Some(server) = server else { return Some(name) };
    let rest = |server: &ServerSummary| name.strip_prefix(server.name.as_str())?.strip_prefix('/');
    // One server's name may start with another's.
    let is_anothers =
        report.servers.iter().any(|it| it.name.len() > server.name.len() && rest(it).is_some());
    rest(server).filter(|_| !is_anothers)
}

fn started(snapshot: &Snapshot, normal: Normaliser) -> Approval {
    let text = |text: &Option<String>| text.as_deref().map(|it| normal.text(it));
    let pair = |(key, value): (&String, &String)| (normal.text(key), normal.text(value));
    let quoted = |word: &String| {
        let word = normal.text(word);
        let is_plain = !word.is_empty()
            && !word.contains([' ', '\n', '\'', '"', '\\'])
            && !word.starts_with('#');
        if is_plain { word } else { shell_words::quote(&word).into() }
    };
    Approval {
        command: Vec::from_iter(snapshot.command.iter().map(quoted)).join(" "),
        settings: snapshot.settings.iter().map(pair).collect(),
        package: text(&snapshot.package),
        version: text(&snapshot.version),
        digest: snapshot.digest.clone(),
        instructions: text(&snapshot.instructions).filter(|it| !it.is_empty()),
        dependencies: snapshot.dependencies.iter().map(|it| normal.text(it)).collect(),
        files: snapshot.files.iter().map(pair).collect(),
        ..Approval::default()
    }
}

fn add_footprint(state: &mut Approval, footprint: &Footprint, normal: Normaliser) {
    state.hosts = footprint.hosts.iter().cloned().collect();
    state.follows_urls = footprint.follows_urls;
    let written = footprint.paths.iter().filter(|it| it.kind == PathKind::Home && it.written);
    state.writes = written.map(|it| normal.text(&it.path)).collect();
    state.destructive_tools =
        footprint.destructive_tools.iter().map(|it| normal.text(&it.tool)).collect();
}
