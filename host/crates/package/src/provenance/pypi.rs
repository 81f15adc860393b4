//! Python's JSON simple index, and its integrity API.

use mcp_assay_attestation::bundle_of_pypi;
use reqwest::header::ACCEPT;
use serde_json::Value;

use super::{
    Provenance, Release,
    attestations::{self, Attestation},
    days_since_newest, elements,
};
use crate::{dependencies::canonical_python_name, http};

pub async fn look_up(release: &Release<'_>) -> anyhow::Result<Provenance> {
    let name = canonical_python_name(release.name);
    let url = http::join(&release.registry, &[&name, ""])?;
    let request = release.client.get(url).header(ACCEPT, "application/vnd.pypi.simple.v1+json");
    let index: Value = http::json(request).await?.unwrap_or_default();
    let files: Vec<&Value> = elements(&index["files"])
        .filter(|file| {
            is_of_version(file["filename"].as_str().unwrap_or_default(), release.version)
        })
        .collect();
    let is_audited =
        |file: &&&Value| release.digests.iter().any(|digest| file["hashes"]["sha256"] == **digest);
    // A quarantined project has no files, so its status is read first.
    let status = status_of(&index);
    let Some(file) = files.iter().find(is_audited).or(files.first()) else {
        return Ok(status);
    };
    let mut provenance = Provenance {
        published: true,
        published_at: file["upload-time"].as_str().map(str::to_owned),
        days_since_last_release: days_since_newest(
            elements(&index["files"]).map(|file| &file["upload-time"]),
        ),
        withdrawn: match &file["yanked"] {
            Value::String(why) => Some(why.clone()),
            flag => (flag == true).then(|| "yanked".to_owned()).or(status.withdrawn.clone()),
        },
        ..status
    };
    match file.get("provenance") {
        None => {}
        Some(Value::Null) => provenance.attested = Attestation::Absent.into(),
        Some(_) => attest(release, &name, file, &mut provenance).await?,
    }
    Ok(provenance)
}

/// What the project's status marker (PEP 792) says.
fn status_of(index: &Value) -> Provenance {
    let marker = &index["project-status"];
    let reason = marker["reason"].as_str().unwrap_or_default();
    match marker["status"].as_str() {
        Some("quarantined") => {
            Provenance { quarantined: Some(reason.to_owned()), ..Provenance::default() }
        }
        Some(status @ ("archived" | "deprecated")) => {
            let why = format!("the project is {status}. {reason}");
            Provenance { withdrawn: Some(why.trim_end().to_owned()), ..Provenance::default() }
        }
        _ => Provenance::default(),
    }
}

fn is_of_version(filename: &str, version: &str) -> bool {
    ["-", ".tar.gz", ".zip"].iter().any(|after| filename.contains(&format!("-{version}{after}")))
}

async fn attest(
    release: &Release<'_>,
    name: &str,
    file: &Value,
    provenance: &mut Provenance,
) -> anyhow::Result<()> {
    // The address in the index may name any host; only the user's own index is asked.
    let site = http::join(&release.registry, &[""])?.join("..")?;
    let filename = file["filename"].as_str().unwrap_or_default();
    let url = http::join(&site, &["integrity", name, release.version, filename, "provenance"])?;
    let document: Value = http::json(release.client.get(url)).await?.unwrap_or_default();
    let bundles = &document["attestation_bundles"];
    let all = elements(bundles).flat_map(|bundle| elements(&bundle["attestations"]));
    let listed = file["hashes"]["sha256"].as_str().map(str::to_owned);
    provenance.attested =
        attestations::judge(&Vec::from_iter(all.map(bundle_of_pypi)), release.digests, listed);
    provenance.repository = bundles[0]["publisher"]["repository"].as_str().map(str::to_owned);
    Ok(())
}
