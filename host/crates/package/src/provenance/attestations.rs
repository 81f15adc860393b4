//! What the attestations of a release say of its archive.

use std::collections::BTreeSet;

use base64::prelude::*;
use mcp_assay_attestation::{Verdict, verify};
use serde::Serialize;
use serde_json::Value;

use super::elements;

const MAX_ATTESTATIONS: usize = 16;

#[derive(Debug, Default, Serialize)]
pub struct Attested {
    attestation: Attestation,
    /// The repository whose CI signed a verified one.
    built_from: Option<String>,
    /// Why one is invalid, or is not taken as verified.
    attestation_fault: Option<String>,
}

/// Of several, the last in this order counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Attestation {
    /// Mirrors strip attestations, so their silence proves nothing.
    #[default]
    Unknown,
    Absent,
    /// One names the archive, and does not show who built it.
    Matches,
    Verified,
    /// One has no signature at all.
    Unsigned,
    Invalid,
    Mismatch,
}

impl From<Attestation> for Attested {
    fn from(attestation: Attestation) -> Self {
        Self { attestation, ..Self::default() }
    }
}

/// `own` are the digests of the audited archive, if there is one; `listed` is the registry's.
pub fn judge(bundles: &[Value], own: &[String], listed: Option<String>) -> Attested {
    let listed = Vec::from_iter(listed);
    let digests = if own.is_empty() { &listed } else { own };
    let all = bundles.iter().take(MAX_ATTESTATIONS).map(|it| of_one(it, digests, !own.is_empty()));
    sum_up(all.collect(), bundles.len())
}

/// A good attestation must not hide another, whether that was read or not.
fn sum_up(all: Vec<Attested>, count: usize) -> Attested {
    let sources = BTreeSet::from_iter(all.iter().filter_map(|it| it.built_from.clone()));
    let last = all.into_iter().max_by_key(|it| it.attestation).unwrap_or_default();
    let fault = match last.attestation {
        Attestation::Verified if count > MAX_ATTESTATIONS => {
            format!("only {MAX_ATTESTATIONS} of {count} were read")
        }
        Attestation::Verified if sources.len() > 1 => {
            format!("they are from several repositories, {}", Vec::from_iter(sources).join(" and "))
        }
        _ => return last,
    };
    Attested { attestation_fault: Some(fault), ..Attestation::Matches.into() }
}

fn of_one(bundle: &Value, digests: &[String], is_own: bool) -> Attested {
    let envelope = &bundle["dsseEnvelope"];
    let is_signature = |it: &Value| it["sig"].as_str().is_some_and(|text| !text.trim().is_empty());
    let digest = match subject(&envelope["payload"], digests) {
        Some((stated, known)) if !stated.eq_ignore_ascii_case(known) => {
            return Attestation::Mismatch.into();
        }
        _ if !elements(&envelope["signatures"]).any(is_signature) => {
            return Attestation::Unsigned.into();
        }
        Some((_, known)) => known,
        None => return Attested::default(),
    };
    let (attestation, built_from, attestation_fault) = match verify(bundle, digest) {
        Verdict::Invalid(why) => (Attestation::Invalid, None, Some(why)),
        Verdict::Unverifiable(why) => (Attestation::Matches, None, Some(why)),
        Verdict::Verified { repository: None } => {
            (Attestation::Matches, None, Some("its certificate names no repository".into()))
        }
        Verdict::Verified { repository } => {
            let doubt = "it is of the registry's archive, and these files came unpacked";
            (Attestation::Verified, repository, (!is_own).then(|| doubt.into()))
        }
    };
    Attested { attestation, built_from, attestation_fault }
}

/// The digest that an in-toto statement in base64 names, and the one of `digests` of its kind.
fn subject<'a>(encoded: &Value, digests: &'a [String]) -> Option<(String, &'a String)> {
    let statement: Value =
        serde_json::from_slice(&BASE64_STANDARD.decode(encoded.as_str()?).ok()?).ok()?;
    let stated = statement["subject"][0]["digest"].as_object()?.values().filter_map(Value::as_str);
    let mut pairs = stated.flat_map(|stated| digests.iter().map(move |known| (stated, known)));
    let (stated, known) = pairs.find(|(stated, known)| stated.len() == known.len())?;
    Some((stated.into(), known))
}

#[cfg(test)]
mod tests {
    use super::{Attestation::*, *};

    #[test]
    fn a_verified_one_counts_only_if_no_other_speaks_against_it() {
        let from =
            |repository: &str| Attested { built_from: Some(repository.into()), ..Verified.into() };
        for (all, count, expected) in [
            (vec![from("a"), Matches.into(), from("a")], 3, Verified),
            (vec![from("b"), from("a")], 2, Matches),
            (vec![from("a")], MAX_ATTESTATIONS + 1, Matches),
            (vec![Invalid.into(), from("a")], 2, Invalid),
        ] {
            assert_eq!(sum_up(all, count).attestation, expected);
        }
    }
}
