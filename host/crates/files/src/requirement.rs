//! Python's requirements, as PEP 508 writes them.

use anyhow::{Result, anyhow, ensure};
use pep508_rs::{Requirement, VersionOrUrl, pep440_rs::Operator};

#[derive(Debug, PartialEq)]
pub struct PythonRequirement {
    /// As an index spells it.
    pub name: String,
    pub extras: Vec<String>,
    /// The one version that it allows.
    pub version: Option<String>,
    /// What follows an `@`: an address, or for uvx, a version.
    pub reference: Option<String>,
}

/// Versions that break PEP 440, which some installers accept, count as a range. The marker is not
/// read: pep508_rs parses it by unbounded recursion, and never frees it.
pub fn parse_requirement(text: &str) -> Result<PythonRequirement> {
    let text = text.split(';').next().unwrap_or_default().trim();
    let (head, rest) = text.split_at(text.find(|c| "=<>!~(@".contains(c)).unwrap_or(text.len()));
    // pep508_rs panics on such a name or extra.
    let mut names = head.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    ensure!(!names.any(|it| it.ends_with(['-', '_', '.'])), "a name must end in a letter or digit");
    let named = head.parse::<Requirement>().map_err(|error| anyhow!("{}", error.message))?;
    let reference = rest.strip_prefix('@').map(|reference| reference.trim().to_owned());
    Ok(PythonRequirement {
        name: named.name.to_string(),
        extras: named.extras.iter().map(ToString::to_string).collect(),
        version: if reference.is_none() { exact_version(text) } else { None },
        reference,
    })
}

fn exact_version(text: &str) -> Option<String> {
    let requirement: Requirement = text.parse().ok()?;
    let VersionOrUrl::VersionSpecifier(all) = requirement.version_or_url? else { return None };
    let exact =
        all.iter().find(|it| matches!(it.operator(), Operator::Equal | Operator::ExactEqual));
    Some(exact?.version().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_version_is_exact() {
        for (text, version) in [
            ("A_b[x] == 1.0 ; os_name == 'posix'", Some("1.0")),
            ("a.b (>=1, ==2.0-RC1)", Some("2.0rc1")),
            ("a-b==1.*", None),
            ("a-b>=1.0.*", None),
            ("a-b ; python_version == '3'", None),
            ("a-b @ https://a.example/?v==1", None),
        ] {
            let found = parse_requirement(text).unwrap();
            assert_eq!((&*found.name, found.version.as_deref()), ("a-b", version), "{text}");
        }
    }

    #[test]
    fn a_malformed_name_is_an_error() {
        for text in ["", "a-==1", "a[b_]", "a. [b]", "a b", "a[", "--option", "./folder", "é"] {
            assert!(parse_requirement(text).is_err(), "{text}");
        }
    }
}
