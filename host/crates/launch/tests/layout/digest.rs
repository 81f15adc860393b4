//! The digest of local code.

use crate::Folder;

const FILES: [(&str, &str); 7] = [
    ("app/package.json", "{}"),
    ("app/index.js", "a"),
    ("app/tools.json", "[]"),
    ("app/node_modules/a/index.js", "a"),
    ("app/.git/HEAD", "a"),
    ("bin/server", "a"),
    ("data/x", "a"),
];
const NODE: &str = "nvm/bin/node app/index.js data";
const REPORT: &str = r#"{"schema_version": 1, "auditor_version": "0.1.0"}"#;

#[test]
fn it_changes_with_the_code_and_with_nothing_else() {
    for (line, file, content, changes) in [
        (NODE, "app/index.js", "b", true),
        (NODE, "app/index.js", "a", false),
        (NODE, "app/tools.json", "{}", true),
        (NODE, "app/added/file", "", true),
        (NODE, "app/node_modules/a/index.js", "longer", true),
        (NODE, "app/.git/HEAD", "b", false),
        (NODE, "data/x", "b", false),
        (NODE, "app/out/report.json", REPORT, false),
        (NODE, "app/posing.js", REPORT, true),
        ("nvm/bin/node app/index.js app", "app/tools.json", "{}", true),
        ("bin/server", "bin/server", "b", true),
        ("docker run -v ./app:/app image", "app/index.js", "b", true),
    ] {
        let folder = Folder::with(&FILES);
        let digest = || folder.prepare(line).unwrap().digest.unwrap();
        let (before, path) = (digest(), folder.request.cwd.join(file));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        assert_eq!(digest() != before, changes, "{line}: {file}");
    }
}

#[test]
fn an_image_alone_needs_none() {
    assert_eq!(Folder::with(&[]).prepare("docker run image").unwrap().digest, None);
}
