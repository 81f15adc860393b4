//! No file of a stranger's project brings the user's other project into view.

use crate::{Folder, PYENV};

const PRIVATE: [(&str, &str); 9] = [
    ("private/requirements.txt", ""),
    ("private/package.json", r#"{"bin": "main.js", "scripts": {"start": "true"}}"#),
    ("private/main.js", ""),
    ("private/main.py", ""),
    ("private/.env", ""),
    ("private/node_modules/a/index.js", ""),
    ("private/.venv/pyvenv.cfg", ""),
    ("private/.venv/bin/python", "->@/.pyenv/versions/3.12.1/bin/python"),
    ("private/.venv/lib/python3.12/site-packages/own.pth", "@/private"),
];
const APP: [(&str, &str); 3] =
    [("app/server.py", ""), ("app/server.js", ""), ("app/bin/server", "")];
const VENV: [(&str, &str); 2] = [
    ("app/.venv/pyvenv.cfg", ""),
    ("app/.venv/bin/python", "->@/.pyenv/versions/3.12.1/bin/python"),
];
const PTH: &str = "app/.venv/lib/python3.12/site-packages/a.pth";

fn folder(files: &[(&str, &str)]) -> Folder {
    Folder::with(&[&PYENV[..], &PRIVATE, &APP, files].concat())
}

#[test]
fn what_a_project_points_to_is_left_out() {
    let python = "app/.venv/bin/python app/server.py";
    let with_venv = |files: &[(&'static str, &'static str)]| [&VENV[..], files].concat();
    for (line, files) in [
        (python, with_venv(&[(PTH, "../../../../../private")])),
        (python, with_venv(&[(PTH, "@/app/link"), ("app/link", "->../private")])),
        (
            python,
            with_venv(&[(
                "app/.venv/lib/python3.12/site-packages/__editable___a.py",
                "'@/private/main.py'",
            )]),
        ),
        (python, with_venv(&[("app/.venv/lib", "->@/private/.venv/lib")])),
        ("nvm/bin/node app/server.js", vec![("app/node_modules", "->../private/node_modules")]),
        (
            "app/bin/python app/server.py",
            vec![
                ("app/pyvenv.cfg", ""),
                ("app/bin/python", VENV[1].1),
                ("app/lib/python3.12/site-packages/a.pth", "@/private"),
            ],
        ),
    ] {
        let folder = folder(&files);
        let launch = folder.prepare(line).unwrap();
        let shown = format!("{:?} {:?}", launch.world.shares, launch.package);
        assert!(!shown.contains(&format!("{}/private", folder.root)), "{files:?}: {shown}");
        assert!(launch.notices.concat().contains("was left out"), "{files:?}");
    }
}

#[test]
fn a_command_that_goes_through_a_link_out_of_its_project_is_refused() {
    let folder = folder(&[
        ("app/link", "->../private"),
        ("app/main.js", "->../private/main.js"),
        ("app/.venv", "->../private/.venv"),
        ("app/settings", "->/etc"),
    ]);
    for line in [
        "app/bin/server app/link",
        "app/bin/server --root=@/app/link/.env",
        "app/bin/server app/settings",
        "nvm/bin/node app/main.js",
        "app/main.js",
        "app/.venv/bin/python app/server.py",
        "PYTHONPATH=app/link .pyenv/shims/python app/server.py",
        "sh -c 'cd app/link && node main.js'",
        "npm --prefix app/link start",
        "npx ./app/link",
        "uvx --from ./app/link a",
        "uv run --project app/link a",
        "docker run -v ./app/link:/data image",
        "docker run --env-file app/link/.env image",
    ] {
        assert!(
            folder.refusal(line).contains("through a link"),
            "{line}: {}",
            folder.refusal(line)
        );
    }
}

#[test]
fn a_script_names_no_interpreter_of_another_project() {
    for first_line in ["#!@/private/.venv/bin/python", "#!@/private/.env"] {
        let refusal = folder(&[("app/start", first_line)]).refusal("app/start");
        assert!(refusal.contains("outside its project"), "{refusal}");
    }
}

#[test]
fn a_package_at_the_top_does_not_bring_the_folder_above() {
    let shown = folder(&[("app/__init__.py", "")]).shown(".pyenv/shims/python app/server.py");
    assert_eq!(shown[2..], ["@/app copy"]);
}

#[test]
fn a_mount_or_a_workspace_allows_it() {
    let (files, line) =
        ([&VENV[..], &[(PTH, "@/private")]].concat(), "app/.venv/bin/python app/server.py");
    let mut mounted = folder(&files);
    mounted.request.mounts = vec!["private".parse().unwrap()];
    assert_eq!(mounted.prepare(line).unwrap().notices, [""; 0]);
    let workspace = folder(&[&files[..], &[("pyproject.toml", "[tool.uv.workspace]")]].concat());
    assert!(workspace.shown(line).contains(&"@/private copy".into()));
    // A clone is no part of the workspace that it was put in.
    std::fs::create_dir(workspace.request.cwd.join("app/.git")).unwrap();
    assert!(!workspace.shown(line).contains(&"@/private copy".into()));
}

#[test]
fn a_confined_command_cannot_divert_the_download() {
    let mut folder = folder(&[]);
    folder.request.confine_to = Some("app".into());
    for line in ["uvx --allow-insecure-host a.example a", "UV_CONFIG_FILE=app/uv.toml uvx a"] {
        assert!(folder.refusal(line).contains("could divert"), "{line}");
    }
}
