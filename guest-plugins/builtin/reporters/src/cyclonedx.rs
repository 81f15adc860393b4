//! The CycloneDX 1.6 reporter: the server, its dependencies and tools, and the findings as
//! vulnerabilities.

use std::collections::BTreeSet;

use mcp_assay_plugin::{
    Value, json,
    payload::{Fields, FindingExtra, RenderOptions},
    types::{Confidence, Finding, Target, package_url},
};
use percent_encoding::percent_decode_str;
use report_view::{
    View,
    text::{clip, visible},
};

const SCHEMA: &str = "http://cyclonedx.org/schema/bom-1.6.schema.json";
/// The reference of the audited server.
const SERVER: &str = "server";
const MAX_VERSION: usize = 1000;

pub fn render(report: &View, _: &RenderOptions) -> Vec<u8> {
    let needed: BTreeSet<&String> = report.dependencies.iter().collect();
    // An advisory may be about a dependency that is only for development.
    let others = BTreeSet::from_iter(report.findings.iter().filter_map(dependency_of));
    let others = others.iter().filter(|url| !needed.contains(url));
    let components = (needed.iter().map(|url| library(url, "required")))
        .chain(others.map(|url| library(url, "excluded")));
    let tools = report.tools.iter().filter(|it| it.kind == "tool");
    let tools = BTreeSet::from_iter(tools.map(|it| visible(&it.name)));
    let tool = |name: String| json!({"bom-ref": format!("tool:{name}"), "name": name});
    let auditor = json!({"type": "application", "name": "mcp-assay", "version": version(&report.auditor_version)});
    let mut bom = json!({
        "$schema": SCHEMA,
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "timestamp": visible(&report.started_at),
            "tools": {"components": [auditor]},
            "component": server(&report.target),
            "properties": properties([
                ("score", report.score.map(|score| score.to_string())),
                ("risk", Some(report.risk.clone())),
                ("complete", Some(report.gaps.is_empty().to_string())),
            ]),
        },
        "components": components.collect::<Value>(),
        "services": tools.into_iter().map(tool).collect::<Value>(),
        // Bundled and compiled code hides its dependencies.
        "compositions": [{"aggregate": "unknown", "assemblies": [SERVER]}],
        "vulnerabilities": report.findings.iter().map(vulnerability).collect::<Value>(),
    });
    drop_nulls(&mut bom);
    format!("{bom:#}\n").into_bytes()
}

fn server(target: &Target) -> Value {
    let name = target.name.clone().unwrap_or_else(|| target.given.join(" "));
    let url = |ecosystem: &String| package_url(ecosystem, &name, target.version.as_deref());
    json!({
        "type": "application",
        "bom-ref": SERVER,
        "name": visible(&name),
        "version": target.version.as_deref().map(version),
        "purl": target.name.as_ref().and(target.ecosystem.as_ref()).map(url),
        "properties": properties([("digest", target.digest.clone())]),
    })
}

fn library(url: &str, scope: &str) -> Value {
    let decoded = |part: &str| visible(&percent_decode_str(part).decode_utf8_lossy());
    let rest = url.split_once('/').map_or(url, |(_, rest)| rest);
    let (name, release) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
    json!({
        "type": "library",
        "bom-ref": visible(url),
        "name": decoded(name),
        "version": release.map(|it| version(&decoded(it))),
        "scope": scope,
        "purl": visible(url),
    })
}

fn extra(finding: &Finding) -> FindingExtra {
    finding.evidence.first().map(|it| FindingExtra::of(&it.extra)).unwrap_or_default()
}

/// The URL of the dependency that a finding is about, unless that is the server itself.
fn dependency_of(finding: &Finding) -> Option<String> {
    let package = Some(extra(finding).dependency).filter(|it| it["own"] != true)?;
    let (ecosystem, name) = (package["ecosystem"].as_str()?, package["name"].as_str()?);
    Some(package_url(ecosystem, name, package["version"].as_str()))
}

fn vulnerability(finding: &Finding) -> Value {
    let FindingExtra { advisories, aliases, .. } = extra(finding);
    let aliases = aliases.as_array().into_iter().flatten().filter_map(Value::as_str);
    let alias = |id| json!({"id": visible(id), "source": {"name": "OSV"}});
    let own_id = format!("{}-{}", finding.check, finding.fingerprint);
    let cwe = finding.cwe.as_ref().and_then(|it| it.strip_prefix("CWE-")?.parse::<u32>().ok());
    let state = if finding.confidence == Confidence::Proven { "exploitable" } else { "in_triage" };
    json!({
        "bom-ref": visible(&format!("finding:{}", finding.fingerprint)),
        "id": visible(advisories.first().unwrap_or(&own_id)),
        "source": {"name": if advisories.is_empty() { "mcp-assay" } else { "OSV" }},
        "references": aliases.map(alias).collect::<Value>(),
        "ratings": [{"severity": finding.severity.name(), "method": "other"}],
        "cwes": Value::from_iter(cwe.filter(|id| *id > 0)),
        "description": visible(&finding.message),
        "recommendation": visible(&finding.remedy),
        // To accept a finding is not to say that it is false.
        "analysis": {
            "state": state,
            "response": finding.ignored.as_ref().map(|_| ["will_not_fix"]),
            "detail": finding.ignored.as_deref().map(visible),
        },
        "affects": [{"ref": dependency_of(finding).unwrap_or(SERVER.into())}],
        "properties": properties([
            ("check", Some(finding.check.clone())),
            ("confidence", Some(finding.confidence.name().into())),
            ("tool", finding.tool.clone()),
            ("parameter", finding.parameter.clone()),
            ("location", finding.location.as_ref().map(|at| format!("{}:{}", at.file, at.line))),
        ]),
    })
}

fn properties<const N: usize>(values: [(&str, Option<String>); N]) -> Value {
    let property = |(name, value): (&str, Option<String>)| {
        Some(json!({"name": format!("mcp-assay:{name}"), "value": visible(&value?)}))
    };
    values.into_iter().filter_map(property).collect()
}

fn version(text: &str) -> String {
    clip(&visible(text), MAX_VERSION)
}

/// The schema has no field that may be null.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
