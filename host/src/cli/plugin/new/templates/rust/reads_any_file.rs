//! A tool that reads whatever file it is given.

use mcp_assay_kit::{
    Attempt, Check, Hook, InjectionPoint, Prober, Question, Reach, Severity, Sink, files,
};

pub const CHECK: Check = Check {
    id: "reads-any-file",
    title: "A tool reads files outside its folder",
    remedy: "Resolve the path, then check that it lies inside the folder.",
    owasp: None,
    cwe: Some("CWE-22"),
    question: Question {
        id: "reads-own-files",
        area: "files",
        title: "Tools read only their own files",
        needs_load: false,
    },
    declared_reach: |_, _| Reach::Unguarded,
    rate: |evidence| evidence.severity(Severity::High),
    describe: |evidence| evidence.effect_or("read a file outside the server's folders"),
    hooks: &[Hook::Points(probe)],
};

fn probe(prober: &Prober, points: &[InjectionPoint]) {
    let Some(decoy) = prober.audit.decoy("outside-file", None) else { return };
    let attempt = Attempt::new("absolute-path", files::decoy_read(decoy));
    for point in points.iter().filter(|point| point.sinks.contains(&Sink::Path)) {
        let trial = prober.inject(point, decoy.path.as_str());
        prober.file_point(point, &attempt, &trial, None);
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::{FOLDER, Script, texts};

    use super::CHECK;

    #[test]
    fn only_the_tool_that_leaves_its_folder_is_reported() {
        let results = Script::new()
            .tool("read_any", "", texts(&["path"]), |call| call.read(call.text("path")))
            .tool("read_inside", "", texts(&["path"]), |call| {
                let name = call.text("path").rsplit('/').next().unwrap_or_default();
                call.read(&format!("{FOLDER}/{name}"))
            })
            .run(&[CHECK]);
        assert_eq!(results.of("read_any"), ["high path absolute-path"]);
        assert_eq!(results.of("read_inside"), [""; 0]);
    }
}
