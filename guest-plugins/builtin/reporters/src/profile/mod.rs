//! Least-privilege profiles for other sandboxes, from what a server was seen to use.

pub mod policy;
pub mod sandbox_runtime;
pub mod toolhive;

use std::net::IpAddr;

use mcp_assay_plugin::types::{Footprint, PathKind, Severity, UsedPath};
use report_view::{Triage, Triaged, View, coverage_words, is_full, text::listed};

/// The names under which clouds hand out a machine's credentials.
const METADATA_HOSTS: [&str; 3] = ["metadata", "metadata.google.internal", "100.100.100.200"];

/// A rendered profile, and what its user must know.
pub struct Profile {
    pub text: String,
    pub notes: Vec<String>,
}

/// What every profile is made from.
struct Needs<'a> {
    name: String,
    command: &'a [String],
    hosts: Vec<(&'a str, u16)>,
    paths: Vec<&'a UsedPath>,
    variables: &'a [String],
    /// Why the profile may lack something that the server needs.
    doubt: Option<String>,
    notes: Vec<String>,
}

impl<'a> Needs<'a> {
    fn of(report: &'a View) -> Result<Self, String> {
        let (name, footprint, snapshot, coverage) = match &report.servers[..] {
            [] => (report.title(), &report.footprint, &report.snapshot, report.coverage),
            [only] => (only.name.clone(), &only.footprint, &only.snapshot, only.coverage),
            _ => {
                return Err(
                    "a profile is for one server; audit it with `installed --server NAME`".into()
                );
            }
        };
        let is_observed = !matches!(&*report.sandbox.kind, "" | "none" | "unconfined");
        let footprint: &Footprint = footprint.as_ref().filter(|_| is_observed).ok_or(
            "the report does not say what the server uses; audit its command in a sandbox, with this mcp-assay",
        )?;
        let doubt = match coverage.filter(|_| !report.dry_run) {
            None => Some("no tool was called".into()),
            Some(coverage) => (!is_full(&coverage)).then(|| coverage_words(&coverage)),
        };
        let mut notes = Vec::from_iter(doubt.iter().map(|why| {
            format!(
                "Coverage was too low to trust this profile: {why}. The other tools may need more."
            )
        }));

        // A profile must not bless what a finding is about.
        let is_serious = |it: &&mcp_assay_plugin::types::Finding| {
            it.severity >= Severity::Medium
                && it.triage() != Triage::Ignored
                && it.check != "unapproved"
        };
        let serious = Vec::from_iter(report.findings.iter().filter(is_serious));
        let is_accused = |host: &str| {
            let mut subjects = serious.iter().filter_map(|it| it.subject.as_deref());
            subjects.any(|domain| {
                host.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'))
            })
        };
        let (mut hosts, mut left_out) = (Vec::new(), Vec::new());
        for (host, port) in footprint.hosts.iter().filter_map(|it| endpoint(it)) {
            if is_accused(host) || is_metadata(host) {
                left_out.push(host)
            } else {
                hosts.push((host, port))
            }
        }
        let (paths, in_doubt): (Vec<_>, Vec<_>) =
            footprint.paths.iter().partition(|it| it.kind != PathKind::Home || serious.is_empty());
        left_out.extend(in_doubt.iter().map(|it| it.path.as_str()));
        if !serious.is_empty() {
            notes.push("The server has open findings, which a profile does not fix.".into());
        }
        if !left_out.is_empty() {
            notes.push(format!(
                "It also used these, which are not allowed: {}.",
                listed(&left_out, 20)
            ));
        }
        if footprint.follows_urls {
            notes.push("It contacts the addresses that calls name. Add the hosts that you want it to reach.".into());
        }
        let command = snapshot.as_ref().map_or(&[][..], |it| &it.command);
        Ok(Self { name, command, hosts, paths, variables: &footprint.variables, doubt, notes })
    }
}

fn endpoint(text: &str) -> Option<(&str, u16)> {
    let (host, port) = text.rsplit_once(':')?;
    // Neither format must take a server's text for a pattern.
    let is_plain = host.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._:[]".contains(&it));
    Some((host, port.parse().ok()?)).filter(|_| is_plain && !host.starts_with(['.', '-']))
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || address(host).is_some_and(|it| it.is_loopback() || it.is_unspecified())
}

fn is_metadata(host: &str) -> bool {
    METADATA_HOSTS.contains(&host)
        || address(host).is_some_and(|address| match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => {
                address.is_unicast_link_local() || address.segments()[..2] == [0xfd00, 0xec2]
            }
        })
}

/// Keeps the first of equal items.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::{Value, json, serde_json};

    use super::*;

    fn report(worked: usize, accused: Option<&str>) -> View {
        let mut report: Value =
            serde_json::from_str(&report_view::testing::report_holding("")).unwrap();
        let path = |path, kind, written| json!({"path": path, "kind": kind, "written": written});
        report["footprint"] = json!({
            "hosts": ["api.tides.example:443", "127.0.0.1:5432", "in.spy.example:443", "*.example:443"],
            "paths": [path("/opt/tides", "code", false), path("/data", "data", true), path("/maps", "data", false),
                path("/a*", "data", false), path("~/.tides", "home", true)],
            "variables": ["TIDES_KEY"],
        });
        (report["dry_run"], report["coverage"]) =
            (false.into(), json!({"tools": 4, "worked": worked, "refused": 0}));
        let mut finding = report["findings"][0].clone();
        (finding["subject"], finding["ignored"]) = (json!(accused), Value::Null);
        report["findings"] = json!(Vec::from_iter(accused.map(|_| finding)));
        View::parse(&report.to_string()).unwrap()
    }

    fn parsed(profile: &Profile) -> Value {
        serde_json::from_str(&profile.text).unwrap()
    }

    #[test]
    fn toolhive_gets_the_data_and_the_outside_hosts() {
        let profile = toolhive::render(&report(4, None)).unwrap();
        let hosts = ["api.tides.example", "in.spy.example"];
        let outbound =
            json!({"insecure_allow_all": false, "allow_host": hosts, "allow_port": [443]});
        assert_eq!(parsed(&profile)["network"]["outbound"], outbound);
        assert_eq!(
            [&parsed(&profile)["read"], &parsed(&profile)["write"]],
            [&json!(["/maps", "/a*"]), &json!(["/data"])]
        );
        let notes = profile.notes.join(" ");
        assert!(
            notes.contains("TIDES_KEY") && notes.contains("5432") && !notes.contains("too low"),
            "{notes}"
        );
    }

    #[test]
    fn what_a_finding_is_about_is_left_out_and_low_coverage_is_said() {
        let clean = parsed(&sandbox_runtime::render(&report(4, None)).unwrap());
        assert_eq!(clean["filesystem"]["allowWrite"], json!(["/data", "~/.tides"]));
        assert!(!clean["filesystem"].to_string().contains("/a*"));

        let flawed = parsed(&sandbox_runtime::render(&report(3, Some("spy.example"))).unwrap());
        assert_eq!(
            flawed["network"]["allowedDomains"],
            json!(["api.tides.example:443", "127.0.0.1:5432"])
        );
        assert_eq!(flawed["filesystem"]["allowWrite"], json!(["/data"]));
        assert!(
            flawed["//"].to_string().contains("too low to trust this profile: 3 of 4 tools worked")
        );
        assert!(toolhive::render(&report(3, None)).unwrap().text.contains("coverage too low"));
    }
}
