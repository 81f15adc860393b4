//! The least policy that the audit needed, for the runtime of `--policy`, or else for Wassette.

use mcp_assay_plugin::{
    Value, json,
    types::{GrantUse, PathKind, Runtime, UsedPath},
};
use report_view::View;

use super::{Needs, Profile, distinct};

pub fn render(report: &View) -> Result<Profile, String> {
    if report.sandbox.kind != "wasmtime" {
        return Err("a policy is for a Wasm server; for a native one, use the format toolhive or sandbox-runtime".into());
    }
    let mut needs = Needs::of(report)?;
    let grants = report.policy.iter().flat_map(|policy| &policy.grants);
    let unused = Vec::from_iter(grants.filter(|it| !it.used));
    needs.paths.retain(|it| it.kind != PathKind::Code && !it.unused);
    let is_needed = |name: &&String| !unused.iter().any(|it| it.text.eq_ignore_ascii_case(name));
    let variables = Vec::from_iter(needs.variables.iter().filter(is_needed));

    let text = match report.policy.as_ref().map_or(Runtime::Wassette, |policy| policy.runtime) {
        Runtime::Wassette => commented(&needs) + &wassette(&needs, &variables),
        Runtime::Spin => commented(&needs) + &spin(&needs, &unused),
        Runtime::HyperMcp => hyper_mcp(&needs, &variables),
    };
    Ok(Profile { text, notes: needs.notes })
}

fn commented(needs: &Needs) -> String {
    let doubt = needs.doubt.iter();
    doubt.map(|why| format!("# Coverage was too low to trust this: {why}.\n")).collect()
}

/// A JSON string is also one of YAML and of TOML.
fn quoted(text: &str) -> String {
    json!(text).to_string()
}

fn wassette(needs: &Needs, variables: &[&String]) -> String {
    let folder = |it: &&UsedPath| {
        let access = if it.written { "[read, write]" } else { "[read]" };
        format!("uri: {}\n        access: {access}", quoted(&format!("fs://{}", it.path)))
    };
    let hosts = distinct(needs.hosts.iter().map(|(host, _)| format!("host: {}", quoted(host))));
    let sections = [
        ("storage", Vec::from_iter(needs.paths.iter().map(folder))),
        ("network", hosts),
        ("environment", variables.iter().map(|name| format!("key: {}", quoted(name))).collect()),
    ];
    let mut permissions = String::new();
    for (section, entries) in sections.iter().filter(|(_, entries)| !entries.is_empty()) {
        permissions +=
            &format!("\n  {section}:\n    allow:\n      - {}", entries.join("\n      - "));
    }
    let description = quoted(&format!("What {} needed in its audit", needs.name));
    let permissions = if permissions.is_empty() { " {}" } else { &permissions };
    format!("version: \"1.0\"\ndescription: {description}\npermissions:{permissions}\n")
}

/// The hosts for the component's table. Its files and variables are its own, and can only be cut.
fn spin(needs: &Needs, unused: &[&GrantUse]) -> String {
    let host = |(host, port): &(&str, u16)| match port {
        443 => quoted(&format!("https://{host}")),
        80 => quoted(&format!("http://{host}")),
        port => quoted(&format!("*://{host}:{port}")),
    };
    let hosts = distinct(needs.hosts.iter().map(host)).join(", ");
    let spare = unused.iter().filter(|it| it.kind != "hosts");
    let spare = spare.map(|it| format!("# Remove {} from line {}.\n", quoted(&it.text), it.line));
    format!("allowed_outbound_hosts = [{hosts}]\n{}", String::from_iter(spare))
}

/// The plugin's `runtime_config`.
fn hyper_mcp(needs: &Needs, variables: &[&String]) -> String {
    let path = |it: &&UsedPath| match &it.seen_at {
        Some(guest) => format!("{}:{guest}", it.path),
        None => it.path.clone(),
    };
    let config = json!({
        "allowed_hosts": distinct(needs.hosts.iter().map(|(host, _)| host)),
        "allowed_paths": distinct(needs.paths.iter().map(path)),
        "env_vars": Value::from_iter(variables.iter().map(|name| (*name, format!("${{{name}}}")))),
    });
    format!("{config:#}\n")
}
