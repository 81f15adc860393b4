//! Rule packs: checks written as YAML. The host validates a pack; the rule engine, which is an
//! ordinary plugin, gets it as its configuration.

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay_report::{Check, Object, Severity};
use serde::{Deserialize, Serialize};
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
    rules: Vec<Rule>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    id: String,
    title: String,
    remedy: String,
    owasp: Option<String>,
    cwe: Option<String>,
    severity: Severity,
    tools: Option<String>,
    probe: Option<Probe>,
    #[serde(rename = "match")]
    matcher: Matcher,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Probe {
    parameters: Option<String>,
    #[serde(default)]
    values: Vec<Value>,
    #[serde(default)]
    arguments: Object,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Matcher {
    definition: Option<String>,
    reply: Option<String>,
    proof: Option<ProofKind>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum ProofKind {
    Sighting,
    MarkerRun,
    OutsideWrite,
    ListenerHit,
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
    let Pack { name, version, description, rules, .. } =
        mcp_assay_files::parse_yaml(&text, origin)?;
    ensure!(!rules.is_empty(), "{origin}: there are no rules under `rules`");
    let checks = rules.iter().map(Rule::check).collect();
    let manifest =
        Manifest::of_rule_pack(name, version, description, checks).context(origin.to_owned())?;
    for rule in &rules {
        rule.validate().with_context(|| format!("{origin}: rule {}", rule.id))?;
    }
    let mut roles = Vec::new();
    if rules.iter().any(|rule| rule.probe.is_some()) {
        roles.extend([Role::Generator, Role::Judge]);
    }
    if rules.iter().any(|rule| rule.probe.is_none()) {
        roles.push(Role::Scanner);
    }
    Ok((manifest, roles, json!({ "rules": rules })))
}

impl Rule {
    fn check(&self) -> Check {
        Check {
            id: self.id.clone(),
            title: self.title.clone(),
            remedy: self.remedy.clone(),
            owasp: self.owasp.clone(),
            cwe: self.cwe.clone(),
            question: None,
        }
    }

    fn validate(&self) -> Result<()> {
        let Matcher { definition, reply, proof } = &self.matcher;
        let parameters = self.probe.as_ref().and_then(|probe| probe.parameters.as_ref());
        let reply = &reply.as_ref().map(|pattern| pattern.replace("${token}", "token"));
        for (key, pattern) in [
            ("tools", self.tools.as_ref()),
            ("parameters", parameters),
            ("definition", definition.as_ref()),
            ("reply", reply.as_ref()),
        ] {
            if let Some(Err(error)) = pattern.map(|pattern| regex_lite::Regex::new(pattern)) {
                bail!("`{key}` is not a regular expression: {error}");
            }
        }
        let judges_a_call = reply.is_some() || proof.is_some();
        let Some(probe) = &self.probe else {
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
        probe.values.iter().chain(probe.arguments.values()).try_for_each(check_placeholders)
    }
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
        assert!(error.to_string().contains("starts with `rule_pack: 1`"), "{error}");
    }
}
