//! What a command is shown, worked out from files alone.

#![cfg(unix)]

mod digest;
mod reach;
mod wrappers;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    sync::Arc,
};

use mcp_assay_launch::{Launch, LaunchOptions, image_target, prepare};
use mcp_assay_sandbox::{Engine, EngineInfo, Limits, Program, ShareMode, Started, World};

struct NeverStarts;

#[async_trait::async_trait]
impl Engine for NeverStarts {
    fn describe(&self) -> EngineInfo {
        EngineInfo::default()
    }

    async fn start(
        &self,
        program: &Program,
        _: &Arc<World>,
        _: &Limits,
    ) -> anyhow::Result<Started> {
        panic!("nothing should be run, yet this was: {program:?}")
    }
}

/// A folder to start from. `@` stands for its path, in files, commands and results alike.
struct Folder {
    root: String,
    request: LaunchOptions,
    _scratch: tempfile::TempDir,
}

impl Folder {
    /// A content that starts with `->` makes a link. There is always a Node in `nvm`.
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let cwd = scratch.path().canonicalize().unwrap();
        let root = cwd.display().to_string();
        for (name, content) in [&[("nvm/bin/node", ""), ("nvm/etc/npmrc", "")], files].concat() {
            let (path, content) = (cwd.join(name), content.replace('@', &root));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if let Some(target) = content.strip_prefix("->") {
                symlink(target, path).unwrap();
            } else {
                fs::write(&path, content).unwrap();
                let mode = if name.contains("bin/") { 0o755 } else { 0o644 };
                fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            }
        }
        Self { root, request: LaunchOptions { cwd, ..LaunchOptions::default() }, _scratch: scratch }
    }

    fn prepare(&self, line: &str) -> anyhow::Result<Launch> {
        let command = shell_words::split(&line.replace('@', &self.root)).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(prepare(
            &LaunchOptions { command, ..self.request.clone() },
            &NeverStarts,
            &|_| (),
        ))
    }

    fn refusal(&self, line: &str) -> String {
        format!("{:#}", self.prepare(line).unwrap_err())
    }

    /// Each share but Node's as `PATH MODE`, sorted; `!` marks a granted one.
    fn shown(&self, line: &str) -> Vec<String> {
        let launch = self.prepare(line).unwrap();
        World::build(&launch.world).unwrap();
        let mut shown = Vec::new();
        for share in launch.world.shares.iter().filter(|share| !share.guest.ends_with("nvm/bin")) {
            let mode = if share.mode == ShareMode::Copy { "copy" } else { "ro" };
            shown.push(format!(
                "{} {mode}{}",
                share.guest.replace(&self.root, "@"),
                if share.granted { "!" } else { "" }
            ));
        }
        shown.sort();
        shown
    }

    fn argv(&self, line: &str) -> String {
        self.prepare(line).unwrap().program.argv.join(" ").replace(&self.root, "@")
    }
}

const PYENV: [(&str, &str); 5] = [
    (".pyenv/shims/python", "#!/bin/sh"),
    (".pyenv/version", "3.12\n"),
    (".pyenv/versions/3.12.1/bin/python3.12", ""),
    (".pyenv/versions/3.12.1/bin/python", "->python3.12"),
    (".pyenv/versions/3.12.1/lib/python3.12/os.py", ""),
];

#[test]
fn paths_in_arguments_become_private_copies() {
    let mut folder = Folder::with(&[
        ("a/x", ""),
        ("b/x", ""),
        ("c/x", ""),
        ("d/x", ""),
        ("e.db", ""),
        ("unnamed/x", ""),
    ]);
    folder.request.wasm = true;
    let line =
        "s.wasm a --root=./b ./c,@/d sqlite:///e.db --log ./new.log https://a.example/a stdio";
    assert_eq!(
        folder.shown(line),
        ["@/a copy!", "@/b copy!", "@/c copy!", "@/d copy!", "@/e.db copy!"]
    );
    assert_eq!(
        folder.argv(line),
        "s.wasm @/a --root=@/b @/c,@/d sqlite:///@/e.db --log @/new.log https://a.example/a stdio"
    );
    assert!(
        folder.prepare("s.wasm /path/to/folder").unwrap().notices[0].contains("does not exist")
    );
    folder.request.env = vec![("STORE".into(), Some(format!("{}/e.db", folder.root)))];
    assert!(folder.prepare("s.wasm").unwrap().notices[0].starts_with("STORE names a file"));
    assert_eq!(folder.prepare("s.wasm e.db").unwrap().notices, [""; 0]);
}

#[test]
fn the_home_folder_and_the_root_are_refused_by_any_route() {
    let mut folder = Folder::with(&[("top", "->/"), ("bin/server", "")]);
    for argument in ["/", "~", "--root=~/", "./top", "/tmp/.."] {
        assert!(
            folder.refusal(&format!("bin/server {argument}")).contains("never shown"),
            "{argument}"
        );
    }
    assert!(folder.refusal("docker run -v /:/host image").contains("never shown"));
    folder.request.workdir = Some("~".into());
    assert!(folder.refusal("bin/server").contains("never shown"));
    folder.request.mounts = vec!["/".parse().unwrap()];
    assert!(folder.refusal("bin/server").starts_with("/ is or holds"));
}

#[test]
fn a_mount_wins_over_an_argument() {
    let mut folder = Folder::with(&[("data/x", ""), ("bin/server", "")]);
    folder.request.mounts = vec!["data".parse().unwrap(), "data::/srv/moved:rw".parse().unwrap()];
    assert_eq!(
        folder.shown("bin/server ./data /srv/moved"),
        ["/srv/moved copy!", "@/bin/server ro", "@/data ro!"]
    );
    folder.request.mounts = vec!["data:/srv".parse().unwrap()];
    assert!(folder.refusal("bin/server").contains("data::/srv"));
}

#[test]
fn a_node_project_comes_with_its_dependencies_and_workspace() {
    let folder = Folder::with(&[
        ("repo/app/package.json", r#"{"name": "app"}"#),
        ("repo/app/dist/package.json", r#"{"type": "module"}"#),
        ("repo/app/dist/index.js", ""),
        ("repo/app/node_modules/a/index.js", ""),
        ("repo/lib/package.json", "{}"),
        ("repo/node_modules/lib", "->../lib"),
        ("repo/node_modules/trap", "->@/private"),
        ("private/key", ""),
    ]);
    let line = "nvm/bin/node --no-warnings repo/app/dist/index.js";
    assert_eq!(
        folder.shown(line),
        [
            "@/repo/app copy",
            "@/repo/app/node_modules ro",
            "@/repo/lib ro",
            "@/repo/node_modules ro"
        ]
    );
    let package = folder.prepare(line).unwrap().package.unwrap();
    assert_eq!(
        (package.root, package.entry.unwrap()),
        (folder.request.cwd.join("repo/app"), "dist/index.js".into())
    );
    assert!(
        folder.refusal("nvm/bin/node repo/app/build/index.js").contains("build the server first")
    );
}

#[test]
fn a_package_script_cannot_choose_what_is_shown_or_fetched() {
    let manifest =
        r#"{"scripts": {"start": "serve ../private", "get": "npx other", "loop": "npm run loop"}}"#;
    let folder = Folder::with(&[
        ("app/package.json", manifest),
        ("app/node_modules/.bin/serve", ""),
        ("private/key", ""),
        ("data/x", ""),
    ]);
    assert_eq!(
        folder.shown("npm --prefix app start -- @/data"),
        ["@/app copy", "@/app/node_modules ro", "@/data copy!"]
    );
    assert!(folder.refusal("npm --prefix app run get").contains("may not fetch"));
    assert!(folder.refusal("npm --prefix app run loop").contains("without end"));
}

#[test]
fn a_pyenv_shim_leads_to_its_interpreter() {
    let folder =
        Folder::with(&[&PYENV[..], &[("app/server.py", ""), ("app/helper.py", "")]].concat());
    let line = ".pyenv/shims/python app/server.py";
    assert_eq!(folder.argv(line), "@/.pyenv/versions/3.12.1/bin/python app/server.py");
    assert_eq!(
        folder.shown(line),
        ["@/.pyenv/versions/3.12.1/bin ro", "@/.pyenv/versions/3.12.1/lib ro", "@/app copy"]
    );
}

#[test]
fn an_editable_install_shows_its_source_and_nothing_else_that_it_points_to() {
    let files = [
        ("env/pyvenv.cfg", "home = @/private/bin\n"),
        ("env/bin/python", "->@/.pyenv/versions/3.12.1/bin/python"),
        (
            "env/bin/serve",
            "#!@/env/bin/python\nimport sys\nfrom app.cli import main\nsys.exit(main())\n",
        ),
        ("env/lib/python3.12/site-packages/app.pth", "@/app/src\n@/private\n/\n"),
        ("app/pyproject.toml", ""),
        ("app/src/app/cli.py", ""),
        ("private/bin/key", ""),
    ];
    let folder = Folder::with(&[&PYENV[..], &files].concat());
    for line in ["env/bin/serve", "env/bin/python -m app.cli"] {
        assert_eq!(folder.shown(line)[2..], ["@/app copy", "@/env ro"], "{line}");
        let package = folder.prepare(line).unwrap().package.unwrap();
        assert_eq!(
            (package.entry.unwrap(), package.dependency_dirs.len()),
            ("src/app/cli.py".into(), 1)
        );
    }
}

#[test]
fn in_a_big_loose_folder_only_the_modules_are_shown() {
    let folder =
        Folder::with(&[("loose/server.js", ""), ("loose/helper.js", ""), ("loose/letter.txt", "")]);
    fs::File::create(folder.request.cwd.join("loose/film")).unwrap().set_len(1 << 30).unwrap();
    assert_eq!(
        folder.shown("nvm/bin/node loose/server.js"),
        ["@/loose/helper.js ro", "@/loose/server.js ro"]
    );
}

#[test]
fn relative_paths_start_from_the_workdir() {
    let mut folder = Folder::with(&[("work/x", ""), ("data/x", ""), ("bin/server", "")]);
    folder.request.workdir = Some(PathBuf::from("work"));
    assert_eq!(folder.argv("bin/server x data"), "@/bin/server x @/data");
}

#[test]
fn docker_run_keeps_its_data_and_loses_its_privileges() {
    let folder = Folder::with(&[("a/x", ""), ("b/x", "")]);
    let line = "docker run -it --rm --privileged --network=host -e API_TOKEN -e MODE=x -v ./a:/a:ro \
                --mount type=bind,src=@/b,dst=/b -v state:/state -w /b example/server:1 --flag";
    assert_eq!(
        image_target(&shell_words::split(line).unwrap()).unwrap().unwrap().image,
        "example/server:1"
    );
    assert_eq!(folder.shown(line), ["/a ro!", "/b copy!"]);
    let Launch { program, world, notices, .. } = folder.prepare(line).unwrap();
    assert_eq!(program.argv, ["", "--flag"]);
    assert_eq!(
        (world.env, world.secret_env),
        (vec![("MODE".into(), "x".into())], vec![("API_TOKEN".into(), None)])
    );
    assert_eq!((world.workdir.unwrap(), world.volumes), ("/b".into(), vec!["/state".into()]));
    assert!(notices[1].contains("--tty, --privileged, --network"), "{notices:?}");
    assert!(folder.refusal("docker exec -i box serve").contains("--url"));
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let folder = Folder::with(&[]);
    for (line, cause) in [
        ("no-such-program", "not on PATH"),
        ("./nvm", "not a file"),
        ("npx -y", "name of a package"),
        ("npx 'a b'", "not the name"),
        ("uvx --from", "needs a value"),
        ("uv sync", "starts no server"),
        ("npm start", "no package.json"),
        ("docker run -i", "no image"),
    ] {
        assert!(folder.refusal(line).contains(cause), "{line}: {}", folder.refusal(line));
    }
}

#[test]
fn a_package_script_cannot_leave_by_proc_or_by_changing_folder() {
    let manifest = r#"{"scripts": {"start": "serve /proc/self/root@/other/x.js /dev/null",
        "away": "cd ../other && npm start"}}"#;
    let folder = Folder::with(&[
        ("app/package.json", manifest),
        ("app/node_modules/.bin/serve", ""),
        ("other/package.json", r#"{"scripts": {"start": "true"}}"#),
        ("other/x.js", ""),
    ]);
    assert_eq!(folder.shown("npm --prefix app start"), ["@/app copy", "@/app/node_modules ro"]);
    assert!(folder.refusal("npm --prefix app run away").contains("outside that project"));
}

#[test]
fn a_confined_command_gets_only_its_project() {
    let mut folder = Folder::with(&[("app/bin/server", ""), ("app/data/x", ""), ("private/x", "")]);
    folder.request.confine_to = Some("app".into());
    assert_eq!(
        folder.shown("app/bin/server app/data @/private"),
        ["@/app/bin/server ro", "@/app/data copy!"]
    );
    for line in ["docker run -v @/private:/p image", "docker run --env-file private/x image"] {
        assert!(folder.refusal(line).contains("outside that project"), "{line}");
    }
}

#[test]
fn an_argument_that_links_out_of_the_working_folder_needs_a_mount() {
    let mut folder =
        Folder::with(&[("app/bin/server", ""), ("app/data", "->../private"), ("private/x", "")]);
    folder.request.cwd.push("app");
    assert!(
        folder.refusal("bin/server ./data").contains(&format!("--mount {}/private", folder.root))
    );
    folder.request.mounts = vec!["../private".parse().unwrap()];
    assert!(folder.shown("bin/server ./data").contains(&"@/app/data copy!".into()));
}

#[test]
fn links_in_node_modules_stay_in_the_workspace() {
    let folder = Folder::with(&[
        ("repo/pnpm-workspace.yaml", ""),
        ("repo/app/package.json", "{}"),
        ("repo/app/index.js", ""),
        ("repo/app/node_modules/lib", "->../../lib"),
        ("repo/app/node_modules/other", "->@/other"),
        ("repo/lib/package.json", "{}"),
        ("other/package.json", "{}"),
    ]);
    let line = "nvm/bin/node repo/app/index.js";
    assert_eq!(
        folder.shown(line),
        ["@/repo/app copy", "@/repo/app/node_modules ro", "@/repo/lib ro"]
    );
    assert!(folder.prepare(line).unwrap().notices[0].contains("/other, which was left out"));
}

#[test]
fn a_python_manifest_chooses_no_interpreter_and_no_outside_source() {
    let sources = "[project]\nname = 'b'\ndependencies = ['other']\n\
                   [tool.uv.sources]\nother = { path = '../other' }";
    let folder = Folder::with(&[
        ("a/pyproject.toml", "[project]\nname = 'a'\nrequires-python = './bin/python'"),
        ("b/pyproject.toml", sources),
        ("other/pyproject.toml", "[project]\nname = 'other'"),
    ]);
    assert!(folder.refusal("uv run --project a serve").contains("no range of versions"));
    assert!(
        folder
            .refusal("uv run --project b serve")
            .contains(&format!("--mount {}/other", folder.root))
    );
}

#[test]
fn a_url_with_a_host_names_no_file() {
    let folder = Folder::with(&[("bin/server", ""), ("private/x", "")]);
    assert_eq!(folder.shown("bin/server sqlite://h/x:///@/private"), ["@/bin/server ro"]);
}
