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
    ] {
        assert_saw(&run(command(&project, "bubblewrap", line)).report(), "noted");
    }
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_script_in_a_large_folder_is_scanned_alone() {
    let project = project();
    project.write("large/server.py", SERVER_PY);
    let film = project.write("large/film.mp4", "");
    std::fs::File::options().write(true).open(film).unwrap().set_len(1 << 30).unwrap();
    let report = run(command(&project, "bubblewrap", "python3 large/server.py note.txt")).report();
    assert!(!report["gaps"].to_string().contains("package-unreadable"), "{}", report["gaps"]);
    assert!(report["not_checked"].to_string().contains("lone-script"));
    assert_eq!(report["target"]["entry"], "server.py");
}
