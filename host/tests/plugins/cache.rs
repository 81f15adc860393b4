//! The cache of compiled code, as a whole audit uses it.

use std::{fs, path::PathBuf};

use crate::support::{Project, Run, serious_findings};

fn entries(project: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(project.path("cache/compiled-1")).unwrap().flatten();
    let paths = files.map(|file| file.path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "cwasm")).collect()
}

fn run(project: &Project, line: &str) -> Run {
    let mut command = project.command(line.split(' '));
    command.env("MCP_ASSAY_CACHE_DIR", project.path("cache")).output().unwrap().into()
}

#[test]
fn a_plugin_for_another_kind_of_server_is_not_called() {
    let project = Project::new();
    let manifest = r#"{ "manifest_version": 1, "name": "hostile", "version": "1",
                        "only_with": "endpoint" }"#;
    let bytes = mcp_assay_plugins::with_manifest(super::component("hostile"), manifest.as_bytes());
    project.write("hostile.wasm", bytes.unwrap());
    let run = super::audit(&project, "--plugin hostile.wasm --plugin-config hostile:act=trap");
    assert_eq!(super::gaps(&run.report()), [""; 0]);
}

#[test]
fn only_what_a_run_needs_is_compiled_and_damage_is_mended() {
    let project = Project::new();
    let saved = super::audit(&project, "");
    project.write("report.json", &saved.stdout);
    run(&project, "plugin list");
    assert!(!project.path("cache/compiled-1").exists());

    let render = || run(&project, "report report.json --format json").report();
    assert_eq!(serious_findings(&render()), serious_findings(&saved.report()));
    let [entry] = &entries(&project)[..] else { panic!("{:?}", entries(&project)) };
    let sound = fs::read(entry).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 3] ^= 0xff;
    for damaged in [&flipped[..], &sound[..sound.len() / 2], b""] {
        fs::write(entry, damaged).unwrap();
        assert_eq!(serious_findings(&render()), serious_findings(&saved.report()));
        assert!(fs::read(entry).unwrap() == sound, "the entry is replaced");
    }
}
