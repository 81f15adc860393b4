use std::process::Command;

use super::{SERVER_PY, assert_saw, command, project, run};

#[test]
#[ignore = "needs bubblewrap and node"]
fn node_projects_start_without_mounts() {
    let project = project();
    let manifest =
        r#"{"name": "app", "bin": "dist/index.js", "scripts": {"start": "node dist/index.js"}}"#;
    project.write("app/package.json", manifest);
    project.write("app/dist/index.js", "require('helper'); require('./server.cjs');");
    project.write("app/dist/server.cjs", include_str!("server.cjs"));
    project.write("app/node_modules/helper/index.js", "");
    let note = project.path("note.txt").display().to_string();
    for line in [
        "node app/dist/index.js note.txt",
        "npx ./app ./note.txt",
        &format!("npm --prefix app start -- {note}"),
    ] {
        assert_saw(&run(command(&project, "bubblewrap", line)).report(), "noted");
    }
    assert!(!project.path("app/dist/state.json").exists());
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn python_projects_start_without_mounts() {
    let project = project();
    project.write("app/pyproject.toml", "[project]\nname = 'app'\nversion = '1'\n");
    project.write("app/helper.py", SERVER_PY);
    project.write("app/serve.py", "import helper\nhelper.main()\n");
    let venv = project.path("env");
    assert!(
        Command::new("python3")
            .args(["-m", "venv", "--without-pip"])
            .arg(&venv)
            .status()
            .unwrap()
            .success()
    );
    let library = std::fs::read_dir(venv.join("lib")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(library.join("site-packages/app.pth"), project.path("app").to_str().unwrap())
        .unwrap();
    for line in [
        "python app/serve.py note.txt",
        "env/bin/python -m serve note.txt",
        "sh -c 'cd app && python3 -m serve ../note.txt'",
        "bash -c 'source env/bin/activate; exec python -m serve note.txt'",
    ] {
        assert_saw(&run(command(&project, "bubblewrap", line)).report(), "noted");
    }
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_script_in_a_large_folder_is_scanned_alone() {
    let project = project();
    project.write("large/server.py", format!("{SERVER_PY}\nmain()"));
    let film = project.write("large/film.mp4", "");
    std::fs::File::options().write(true).open(film).unwrap().set_len(1 << 30).unwrap();
    let report = run(command(&project, "bubblewrap", "python3 large/server.py note.txt")).report();
    assert!(!report["gaps"].to_string().contains("package-unreadable"), "{}", report["gaps"]);
    assert!(report["not_checked"].to_string().contains("lone-script"));
    assert_eq!(report["target"]["entry"], "server.py");
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn every_package_of_a_large_workspace_is_there() {
    let project = project();
    project.write("package.json", r#"{"workspaces": ["packages/*"]}"#);
    project.write("node_modules/.keep", "");
    for name in (100..320).map(|number| format!("w{number}")) {
        project.write(&format!("packages/{name}/package.json"), "{}");
        let link = project.path(&format!("node_modules/{name}"));
        std::os::unix::fs::symlink(format!("../packages/{name}"), link).unwrap();
    }
    project.write("packages/w319/index.js", include_str!("server.cjs"));
    project.write("packages/w100/index.js", "require('w319')");
    let line = "node packages/w100/index.js note.txt";
    assert_saw(&run(command(&project, "bubblewrap", line)).report(), "noted");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn names_that_are_not_utf8_stay_apart() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let project = project();
    project.write("data/note.txt", "");
    for (name, text) in [(b"caf\xe8", "one"), (b"caf\xe9", "two")] {
        std::fs::write(project.path("data").join(OsStr::from_bytes(name)), text).unwrap();
    }
    let read_folder = "import sys\nfrom pathlib import Path\nsys.argv[1:] = sorted(Path(sys.argv[1]).glob('caf*'))\n";
    project.write("app/server.py", format!("{read_folder}{SERVER_PY}\nmain()"));
    assert_saw(
        &run(command(&project, "bubblewrap", "python3 app/server.py data")).report(),
        "one,two",
    );
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_start_that_fails_names_its_cause_and_what_was_left_out() {
    let project = project();
    let download =
        "import urllib.request\nurllib.request.urlopen('https://a.example/b.zip')\nexit(1)";
    project.write("app/server.py", download);
    let line = "bash -c 'source ~/.zshrc; python3 app/server.py'";
    run(command(&project, "bubblewrap", line))
        .assert_refused(&["It downloads https://a.example/b.zip", "~/.zshrc was not read"]);
}
