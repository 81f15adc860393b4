//! A wrapper script reaches only its own project, and a line that we cannot follow keeps its shell.

use super::Folder;

fn with_wrapper(code: &str) -> Folder {
    let mut folder = Folder::with(&[
        ("app/package.json", r#"{"bin": {"own": "own.js"}}"#),
        ("app/own.js", "#!/bin/sh"),
        ("app/serve.py", ""),
        ("app/run.sh", code),
        ("other/package.json", r#"{"bin": {"tool": "tool.js"}}"#),
        ("other/tool.js", "#!@/nvm/bin/node"),
        ("other/.venv/pyvenv.cfg", ""),
        ("other/.venv/bin/python", ""),
    ]);
    folder.request.cwd.push("other");
    folder
}

#[test]
fn a_wrapper_gets_nothing_of_the_project_that_the_user_is_in() {
    let shows_other = |code: &str, args: &str| {
        let shown = with_wrapper(code).shown(&format!("sh ../app/run.sh {args}"));
        shown.iter().any(|share| share.starts_with("@/other"))
    };
    assert!(!shows_other("uv run --no-project python @/app/serve.py", ""));
    let own = "cd \"$(dirname \"$0\")\"\nnpx own @/other";
    assert!(!shows_other(&format!("{own} --base=/"), "--base=/"));
    assert!(!shows_other(own, "@"));
    let folder = with_wrapper("uv run --no-project --project @/other python @/app/serve.py");
    assert!(folder.refusal("sh ../app/run.sh").contains("outside that project"));
}

#[test]
fn a_folder_that_only_the_sandbox_has_keeps_the_shell() {
    let mut folder = with_wrapper("");
    folder.request.mounts.push(format!("{}/app::/inside", folder.root).parse().unwrap());
    assert!(folder.argv("sh -c 'cd /inside; node own.js'").ends_with("-c cd /inside; node own.js"));
}

#[test]
fn the_program_that_chooses_the_image_is_found_behind_every_wrapper() {
    let folder = with_wrapper("#!/bin/sh\nset -e\nexec env A=1 uvx notes \"$@\"\n# The end\n");
    for line in [
        "uvx notes",
        "env A=1 uvx notes",
        "bash -c 'cd /; exec uvx notes'",
        "sh ../app/run.sh",
        "env B=2 ../app/run.sh",
    ] {
        let words = shell_words::split(line).unwrap();
        let found = mcp_assay_launch::last_started_by(&words, &folder.request.cwd);
        assert_eq!(found[..2], ["uvx", "notes"], "{line}");
    }
}
