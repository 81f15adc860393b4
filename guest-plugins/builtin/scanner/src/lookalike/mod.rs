//! Packages whose names pass for well-known ones.

mod compare;

use mcp_assay_plugin::{Finding, Location, Severity, Value};

use self::compare::{Likeness, imitated};
use crate::text;

pub fn judge(identity: &Value, dependencies: &Value) -> Vec<Finding> {
    let listed = dependencies.as_array().into_iter().flatten();
    let published = listed.filter(|it| it["outside_registry"] != true);
    let of_others = published.filter_map(|it| finding(it, &it["file"], false));
    finding(identity, &identity["manifest"], true).into_iter().chain(of_others).collect()
}

fn finding(package: &Value, file: &Value, is_own: bool) -> Option<Finding> {
    let name = text(package, "name");
    let (real, likeness) = imitated(text(package, "ecosystem"), name)?;
    // Among all the libraries there are, some honest ones have a name that is nearly another's.
    let (severity, how) = match likeness {
        Likeness::Disguise => (Severity::High, "is spelt with other characters to look like"),
        Likeness::Variant if is_own || real.starts_with('@') => {
            (Severity::Medium, "is easily taken for")
        }
        Likeness::Variant => (Severity::Low, "is easily taken for"),
    };
    let who = if is_own { "The package's name" } else { "The dependency" };
    let message = format!("{who} `{name}` {how} the well-known `{real}`.");
    let line = package["line"].as_u64().unwrap_or(1) as u32;
    Some(Finding {
        subject: Some(name.into()),
        remedy: Some(format!("Check that you did not mean `{real}`, and who publishes this one.")),
        location: file.as_str().map(|file| Location { file: file.into(), line }),
        ..Finding::new("provenance", "look-alike-package", severity, message)
    })
}
