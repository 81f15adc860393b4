//! An OSV record, and which versions it covers.

use std::cmp::Ordering;

use mcp_assay_types::Severity;
use serde::Deserialize;
use serde_json::Value;

use super::Advisory;
use crate::dependencies::{Dependency, PYPI, canonical_name};

#[derive(Default, Deserialize)]
pub struct Record {
    pub id: String,
    pub withdrawn: Option<String>,
    aliases: Option<Vec<String>>,
    summary: Option<String>,
    severity: Option<Vec<Rating>>,
    affected: Option<Vec<Affected>>,
    #[serde(default)]
    database_specific: Value,
}

#[derive(Deserialize)]
struct Rating {
    score: String,
}

#[derive(Deserialize)]
struct Affected {
    package: Option<Named>,
    ranges: Option<Vec<Range>>,
    versions: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Named {
    ecosystem: String,
    name: String,
}

#[derive(Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Introduced(String),
    Fixed(String),
    LastAffected(String),
    Limit(String),
}

impl Record {
    /// A record of which only the id is known.
    pub fn bare(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }

    /// The ecosystems and canonical names of the packages that it is about.
    pub fn packages(&self) -> impl Iterator<Item = (&str, String)> {
        let named = self.affected.iter().flatten().filter_map(|entry| entry.package.as_ref());
        named.map(|named| (named.ecosystem.as_str(), canonical_name(&named.ecosystem, &named.name)))
    }

    fn entries_for(&self, dependency: &Dependency) -> impl Iterator<Item = &Affected> {
        self.affected.iter().flatten().filter(|entry| {
            entry.package.as_ref().is_some_and(|named| {
                named.ecosystem == dependency.ecosystem
                    && canonical_name(&named.ecosystem, &named.name) == dependency.name
            })
        })
    }

    /// With no version to go by, only malware in every version counts.
    pub fn affects(&self, dependency: &Dependency) -> bool {
        let parse = |text: &str| Version::parse(&dependency.ecosystem, text);
        self.entries_for(dependency).any(|entry| {
            let mut ranges = entry.ranges.iter().flatten().filter(|range| range.kind != "GIT");
            let Some(text) = &dependency.version else {
                return self.is_malicious()
                    && ranges.any(
                        |range| matches!(&range.events[..], [Event::Introduced(at)] if at == "0"),
                    );
            };
            let version = parse(text);
            let same =
                |listed: &String| listed == text || version.is_some() && parse(listed) == version;
            entry.versions.iter().flatten().any(same)
                || version
                    .as_ref()
                    .is_some_and(|version| ranges.any(|range| range.covers(version, parse)))
        })
    }

    fn is_malicious(&self) -> bool {
        let embedded_malware = Value::from("CWE-506");
        self.aliases.iter().flatten().chain([&self.id]).any(|id| id.starts_with("MAL-"))
            || self.database_specific["cwe_ids"]
                .as_array()
                .is_some_and(|ids| ids.contains(&embedded_malware))
    }

    fn severity(&self) -> Option<Severity> {
        let stated = self.database_specific["severity"].as_str().map(str::to_ascii_lowercase);
        let computed = || {
            let vectors = self.severity.iter().flatten();
            let worst = vectors
                .filter_map(|rating| rating.score.parse::<cvss::Cvss>().ok())
                .map(|v| v.severity())
                .max();
            worst.map(|severity| severity.as_str().to_owned())
        };
        match stated.or_else(computed)?.as_str() {
            "critical" => Some(Severity::Critical),
            "high" => Some(Severity::High),
            "moderate" | "medium" => Some(Severity::Medium),
            "low" | "none" => Some(Severity::Low),
            _ => None,
        }
    }

    fn first_fix(&self, dependency: &Dependency) -> Option<String> {
        let parse = |text: &str| Version::parse(&dependency.ecosystem, text);
        let current = parse(dependency.version.as_ref()?)?;
        let ranges = self.entries_for(dependency).flat_map(|entry| entry.ranges.iter().flatten());
        let fixes = ranges
            .filter(|range| range.kind != "GIT")
            .flat_map(|range| &range.events)
            .filter_map(|event| match event {
                Event::Fixed(text) => Some((parse(text)?, text)),
                _ => None,
            });
        fixes.filter(|(version, _)| *version > current).min().map(|(_, text)| text.clone())
    }

    pub fn advisory(&self, dependency: &Dependency) -> Advisory {
        Advisory {
            id: self.id.clone(),
            aliases: self.aliases.clone().unwrap_or_default(),
            summary: self.summary.clone().unwrap_or_default(),
            severity: self.severity(),
            malicious: self.is_malicious(),
            fixed: self.first_fix(dependency),
            dependency: dependency.clone(),
        }
    }
}

impl Range {
    /// The schema's own evaluation: replay the events in version order.
    fn covers(&self, version: &Version, parse: impl Fn(&str) -> Option<Version>) -> bool {
        let mut events: Vec<(Version, &Event)> = (self.events.iter())
            .filter_map(|event| match event {
                Event::Introduced(at) if at == "0" => Some((Version::First, event)),
                Event::Introduced(at)
                | Event::Fixed(at)
                | Event::LastAffected(at)
                | Event::Limit(at) => Some((parse(at)?, event)),
            })
            .collect();
        events.sort_by(|a, b| a.0.cmp(&b.0));
        events.iter().fold(false, |affected, (at, event)| match (event, version.cmp(at)) {
            (_, Ordering::Less) | (Event::LastAffected(_), Ordering::Equal) => affected,
            (Event::Introduced(_), _) => true,
            _ => false,
        })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Version {
    /// Before every release and pre-release.
    First,
    Semantic(semver::Version),
    Python(pep440_rs::Version),
}

impl Version {
    fn parse(ecosystem: &str, text: &str) -> Option<Self> {
        if ecosystem == PYPI {
            return text.parse().ok().map(Self::Python);
        }
        let release = text.trim_start_matches('v').split('+').next()?;
        let mut padded = ["", ".0", ".0.0"].iter().map(|zeros| format!("{release}{zeros}"));
        padded.find_map(|text| text.parse().ok()).map(Self::Semantic)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn record(id: &str, ecosystem: &str, events: Value) -> Record {
        let affected = json!({
            "package": {"ecosystem": ecosystem, "name": "pkg"},
            "ranges": [{"type": "ECOSYSTEM", "events": events}],
        });
        let rating =
            json!({"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N"});
        serde_json::from_value(json!({"id": id, "affected": [affected], "severity": [rating]}))
            .unwrap()
    }

    fn at(ecosystem: &str, version: Option<&str>) -> Dependency {
        let (ecosystem, version) = (ecosystem.to_owned(), version.map(str::to_owned));
        Dependency { ecosystem, name: "pkg".to_owned(), version, ..Dependency::default() }
    }

    #[test]
    fn ranges_follow_semver_whatever_the_order_of_events() {
        let events = json!([{"introduced": "2.0.0"}, {"last_affected": "2.1.0"}, {"introduced": "0"}, {"fixed": "1.10.0"}]);
        let record = record("X-1", "npm", events);
        for (version, affected) in [
            ("0.0.0-a", true),
            ("1.9.0", true),
            ("1.10.0-rc.1", true),
            ("1.10.0", false),
            ("2.0.0", true),
            ("2.1.0", true),
            ("2.1.1", false),
        ] {
            assert_eq!(record.affects(&at("npm", Some(version))), affected, "{version}");
        }
        let advisory = record.advisory(&at("npm", Some("1.9.0")));
        assert_eq!(
            (advisory.fixed.as_deref(), advisory.severity),
            (Some("1.10.0"), Some(Severity::High))
        );
    }

    #[test]
    fn python_ranges_follow_pep_440() {
        let record = record("X-1", PYPI, json!([{"introduced": "1.0"}, {"fixed": "2.0"}]));
        for (version, affected) in
            [("1.0a1", false), ("1", true), ("2.0rc1", true), ("2.0.0", false), ("1!1.5", false)]
        {
            assert_eq!(record.affects(&at(PYPI, Some(version))), affected, "{version}");
        }
    }

    #[test]
    fn an_unpinned_dependency_matches_only_malware_in_every_version() {
        let unpinned = at("npm", None);
        assert!(record("MAL-1", "npm", json!([{"introduced": "0"}])).affects(&unpinned));
        assert!(!record("MAL-1", "npm", json!([{"introduced": "1.0.0"}])).affects(&unpinned));
        assert!(!record("X-1", "npm", json!([{"introduced": "0"}])).affects(&unpinned));
    }
}
