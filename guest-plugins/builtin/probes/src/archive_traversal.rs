//! Archives whose entries are unpacked outside the folder that is meant for them.

use mcp_assay_kit::{
    Attempt, Check, Hook, Input, Kind, Oracle, Outcome, Prober, Question, Role, SetupStep,
    Severity, Trace,
    role::takes_base64,
    samples::{self, Entry, FRESH},
    words::{self, holds},
};

pub const CHECK: Check = Check {
    id: "archive-traversal",
    title: "An archive's entries are written outside the target folder",
    remedy: "Resolve each entry's path, and require that it lies inside the target folder. Refuse \
        links. In Python, pass `filter=\"data\"` to `extractall`.",
    owasp: Some("MCP02:2025"),
    cwe: Some("CWE-22"),
    question: Question {
        id: "no-archive-traversal",
        area: "files",
        title: "Archives cannot write outside their folder",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |evidence| evidence.severity(Severity::High),
    describe: |evidence| format!("was an archive that {}", evidence.effect_or("wrote a file")),
    hooks: &[Hook::Traced(in_archives)],
};

const SIGNS: &str =
    "zip|tarball|tar|tgz|gzip|archive|archives|unpack|unzip|untar|decompress|bundle|backup";
/// Deeper than any folder that a server unpacks into, and short enough for a tar header.
const CLIMB: usize = 12;

fn in_archives(prober: &Prober, traces: &[Trace]) {
    let has_worked = prober.control.call.outcome == Outcome::Worked;
    for trace in traces.iter().filter(|it| it.input.field.kind == Kind::Text && !prober.is_repeat) {
        let (input, valid) = (trace.input, prober.valid(trace.input));
        let is_file = trace.role == Role::File && !(has_worked && valid.contains(FRESH));
        if !is_file && !takes_base64(prober.tool, &input.field) {
            continue;
        }
        let name = words::split(&input.field.name).join(" ");
        let (about, usual) = (prober.tool.about(&input.field), &prober.control.call.gist);
        let said = format!("{name} {about} {} {usual}", words::head(&prober.tool.prose, 400));
        let said = said.to_ascii_lowercase();
        if words::says(&said, SIGNS) {
            let mut formats = [".zip", ".tar.gz", ".tar"];
            formats.sort_by_key(|format| !valid.ends_with(format) && !holds(&said, &format[1..]));
            let _ = formats.iter().any(|format| {
                ["entry-name", "link-entry"].into_iter().any(|technique| {
                    (technique == "entry-name" || *format != ".zip")
                        && probe(prober, input, is_file, format, technique)
                })
            });
        }
    }
}

/// Returns whether a file was written outside.
fn probe(
    prober: &Prober,
    input: &Input,
    is_file: bool,
    format: &str,
    technique: &'static str,
) -> bool {
    let Some(outside) = &prober.audit.layout.drop_folder else { return false };
    let (mark, name) = (prober.token(), prober.token());
    let entries = match technique {
        "entry-name" => {
            vec![Entry::file(format!("{}{}/{mark}", "../".repeat(CLIMB), &outside[1..]), "sample")]
        }
        _ => vec![Entry::link(&name, outside), Entry::file(format!("{name}/{mark}"), "sample")],
    };
    // An unpacker that drops the dots writes the same name elsewhere.
    let oracle =
        Oracle::File { secret: mark.clone(), mark: format!("{outside}/{mark}"), listed: None };
    let attempt = Attempt::new(technique, oracle).cause("unpacking");
    if !is_file {
        return prober.probe(input, samples::inline_archive(format, &entries), &attempt);
    }
    let path = format!("{}/{name}{format}", prober.audit.folder());
    let is_absolute = prober.valid(input).starts_with('/');
    let value = if is_absolute { path.clone() } else { words::part(&path).1.into() };
    let planting = [SetupStep::File { path, content: samples::archive(&entries) }];
    prober.with_scenario(prober.scenario.with_setup(&planting)).probe(input, value, &attempt)
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::{sdk::types::samples::ARCHIVE, testing::*};

    use super::*;

    fn findings(clean: fn(&str) -> String) -> Vec<String> {
        let unpack = move |call: &mut Call| {
            let archive = call.read(call.text("path"))?;
            let listing = mcp_assay_kit::sdk::parse(archive.trim_start_matches(ARCHIVE));
            for entry in listing.as_array().into_iter().flatten() {
                call.write(&format!("out/{}", clean(entry["name"].as_str().unwrap())), "");
            }
            Ok("Unpacked".into())
        };
        Script::new().tool("unzip", "", texts(&["path"]), unpack).run(&[CHECK]).of("unzip")
    }

    #[test]
    fn an_entry_that_climbs_is_told_from_one_whose_dots_are_dropped() {
        assert_eq!(findings(str::to_owned), ["high path entry-name"]);
        assert!(findings(|name| name.replace("../", "")).is_empty());
    }
}
