//! Rule packs: checks written as YAML. The host validates a pack; the rule engine, which is an
//! ordinary plugin, gets it as its configuration.

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay_types::{
    Check,
    payload::{Matcher, Rule, Rules},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Manifest, Role, printable};

const FORMAT_VERSION: u32 = 1;
const PLACEHOLDERS: [&str; 6] = ["token", "value", "decoy", "marker", "listener", "drop_folder"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pack {
    #[serde(rename = "rule_pack")]
    _format: u32,
    name: String,
    version: String,
    #[serde(default)]
    description: String,
    author: Option<String>,
    #[serde(alias = "licence")]
    license: Option<String>,
    #[serde(default)]
    references: Vec<String>,
    rules: Vec<Rule>,
}

/// The pack's manifest, the roles that its rules need, and the engine's configuration.
pub fn parse(bytes: &[u8], origin: &str) -> Result<(Manifest, Vec<Role>, Value)> {
    #[derive(Deserialize)]
    struct Versioned {
        rule_pack: Option<Value>,
    }
    let text = mcp_assay_files::decode(bytes, origin)?;
    match mcp_assay_files::parse_yaml::<Versioned>(&text, origin)?.rule_pack {
        Some(version) if version == FORMAT_VERSION => {}
        Some(other) if other.is_u64() => bail!(
            "{origin}: rule_pack is {other}, and this mcp-assay reads {FORMAT_VERSION}; upgrade mcp-assay"
        ),
        Some(_) => bail!("{origin}: rule_pack must be a whole number, without quotes"),
        None => bail!("{origin}: not a rule pack, which starts with `rule_pack: {FORMAT_VERSION}`"),
    }
    let Pack { name, version, description, author, license, references, rules, .. } =
        mcp_assay_files::parse_yaml(&text, origin)?;
    ensure!(!rules.is_empty(), "{origin}: there are no rules under `rules`");
    let checks = rules.iter().map(check_of).collect();
    let manifest = Manifest {
        description,
        author,
        license,
        references,
        checks,
        ..Manifest::named(name, version)
    };
    manifest.validate().and_then(|()| manifest.check_third_party()).context(origin.to_owned())?;
    for rule in &rules {
        validate(rule).with_context(|| format!("{origin}: rule {}", rule.id))?;
    }
    let mut roles = Vec::new();
    if rules.iter().any(|rule| rule.probe.is_some()) {
        roles.extend([Role::Generator, Role::Judge]);
    }
    if rules.iter().any(|rule| rule.probe.is_none()) {
        roles.push(Role::Scanner);
    }
    Ok((manifest, roles, json!(Rules { rules })))
}

fn check_of(rule: &Rule) -> Check {
    Check {
        id: rule.id.clone(),
        title: rule.title.clone(),
        remedy: rule.remedy.clone(),
        owasp: rule.owasp.clone(),
        cwe: rule.cwe.clone(),
        question: None,
    }
}

fn validate(rule: &Rule) -> Result<()> {
    let Matcher { definition, reply, proof } = &rule.matcher;
    let parameters = rule.probe.as_ref().and_then(|probe| probe.parameters.as_ref());
    let reply = &reply.as_ref().map(|pattern| pattern.replace("${token}", "token"));
    for (key, pattern) in [
        ("tools", rule.tools.as_ref()),
        ("parameters", parameters),
        ("definition", definition.as_ref()),
        ("reply", reply.as_ref()),
    ] {
        if let Some(Err(error)) = pattern.map(|pattern| regex_lite::Regex::new(pattern)) {
            bail!("`{key}` is not a regular expression: {error}");
        }
    }
    let judges_a_call = reply.is_some() || proof.is_some();
    let Some(probe) = &rule.probe else {
        ensure!(!judges_a_call, "`reply` and `proof` need a `probe`");
        ensure!(definition.is_some(), "`match` needs `definition`, `reply` or `proof`");
        return Ok(());
    };
    ensure!(judges_a_call, "a rule with a `probe` needs `reply` or `proof` under `match`");
    ensure!(
        !probe.values.is_empty() || !probe.arguments.is_empty(),
        "`probe` needs `values` or `arguments`"
    );
    ensure!(parameters.is_none() || !probe.values.is_empty(), "`parameters` needs `values`");
    ensure!(probe.sink.is_none() || !probe.values.is_empty(), "`sink` needs `values`");
    probe.values.iter().chain(probe.arguments.values()).try_for_each(check_placeholders)
}

/// Catches a misspelt `${name}`. Other text in `${}`, such as `${7*7}` or `${HOME}`, is a payload.
fn check_placeholders(value: &Value) -> Result<()> {
    let text = value.to_string();
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_name =
        |name: &&str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    match names.filter(is_name).find(|name| !PLACEHOLDERS.contains(name)) {
        Some(name) => Err(anyhow!(
            "no placeholder `${{{}}}`; there are {}",
            printable(name, 40),
            PLACEHOLDERS.join(", ")
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(rule: &str) -> Result<Vec<Role>> {
        let text = format!(
            "rule_pack: 1\nname: acme\nversion: 1.0.0\nrules:\n\
             - {{ id: acme/x, title: t, remedy: r, severity: low, {rule} }}\n"
        );
        parse(text.as_bytes(), "pack.yaml").map(|(_, roles, _)| roles)
    }

    #[test]
    fn a_pack_has_the_roles_that_its_rules_need() {
        assert_eq!(pack("match: {definition: a}").unwrap(), [Role::Scanner]);
        let probing = "probe: {values: ['${token} ${7*7} ${HOME}']}, match: {reply: a}";
        assert_eq!(pack(probing).unwrap(), [Role::Generator, Role::Judge]);
    }

    #[test]
    fn a_rule_that_cannot_work_is_refused() {
        for (rule, expected) in [
            ("match: {}", "`match` needs"),
            ("match: {reply: a}", "need a `probe`"),
            ("match: {definition: '('}", "`definition` is not a regular expression"),
            ("probe: {}, match: {reply: a}", "`probe` needs"),
            ("probe: {values: [a]}, match: {definition: a}", "needs `reply` or `proof`"),
            ("probe: {values: ['${tokn}']}, match: {reply: a}", "no placeholder `${tokn}`"),
            ("probe: {sink: path, arguments: {a: 1}}, match: {reply: a}", "`sink` needs `values`"),
            ("probe: {sink: disk, values: [a]}, match: {reply: a}", "shell"),
            ("probe: {value: a}, match: {reply: a}", "pack.yaml:5"),
        ] {
            let error = format!("{:#}", pack(rule).unwrap_err());
            assert!(error.contains(expected), "{rule}: {error}");
        }
    }

    #[test]
    fn a_later_format_is_refused() {
        let error = parse(b"rule_pack: 2\nnew: true\n", "pack.yaml").unwrap_err();
        assert!(error.to_string().contains("upgrade mcp-assay"), "{error}");
        let error = parse(b"rule_pack: one\n", "pack.yaml").unwrap_err();
        assert!(error.to_string().contains("must be a whole number"), "{error}");
    }
}
