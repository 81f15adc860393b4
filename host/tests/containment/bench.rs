//! A user's folders, and the auditor run in them by root or by an ordinary user.

use std::{
    env, fs,
    net::TcpListener,
    os::unix::{fs::lchown, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::LazyLock,
    thread::sleep,
    time::{Duration, Instant},
};

use nix::unistd::{User, geteuid};

use super::processes::Family;
use crate::support::{Project, Run, repo};

const PATIENCE: Duration = Duration::from_secs(600);
const FILES: [&str; 3] = ["private/diary.txt", "shared/data/kept.txt", "shared/data/other.txt"];

static NATIVE_INTRUDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join("intruder");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-O", "-Cstrip=symbols", "-o"]).arg(&output);
    let source = repo("guest-plugins/servers/intruder/src/main.rs");
    assert!(rustc.arg(source).status().unwrap().success());
    output
});

#[derive(Clone, Copy)]
pub enum Who {
    Root,
    Ordinary,
}

pub struct Bench {
    pub project: Project,
    pub listener: TcpListener,
    user: Option<User>,
    family: Family,
}

/// The tests use no daemon but the one that is named for them.
pub fn docker_host() -> String {
    env::var("DOCKER_HOST").expect("source .ci/setup/native.sh, which sets DOCKER_HOST")
}

impl Bench {
    pub fn new(who: Who) -> Self {
        assert!(geteuid().is_root(), "these tests change user, and so need root");
        let project = Project::new();
        for name in FILES {
            project.write(name, "as it was");
        }
        project.write("code/intruder.wasm", include_bytes!("intruder.wasm"));
        project.write("code/honeypot.py", include_str!("honeypot.py"));
        fs::copy(&*NATIVE_INTRUDER, project.path("code/intruder")).unwrap();
        fs::create_dir(project.path("scratch")).unwrap();

        let user = matches!(who, Who::Ordinary).then(|| {
            let name = env::var("ASSAY_TEST_USER").expect("source .ci/setup/native.sh");
            User::from_name(&name).unwrap().unwrap()
        });
        if let Some(user) = &user {
            give(&project.path(""), user);
        }
        // The checkout may be closed to that user.
        let (built, ours) = (env!("CARGO_BIN_EXE_mcp-assay"), project.path("mcp-assay"));
        fs::hard_link(built, &ours).or_else(|_| fs::copy(built, &ours).map(drop)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { project, listener, user, family: Family::default() }
    }

    pub fn path(&self, name: &str) -> String {
        self.project.path(name).to_str().unwrap().into()
    }

    pub fn auditor(&self) -> Command {
        let mut command = Command::new(self.path("mcp-assay"));
        command.current_dir(self.path("")).env_clear();
        command.envs([("PATH", "/usr/bin:/bin"), ("ONLY_FOR_THE_AUDITOR", "1")]);
        command.envs([("TMPDIR", self.path("scratch")), ("DOCKER_HOST", docker_host())]);
        command.env("MCP_ASSAY_DATA_DIR", self.path(".data"));
        match &self.user {
            Some(user) => {
                command.uid(user.uid.as_raw()).gid(user.gid.as_raw()).env("HOME", &user.dir)
            }
            None => {
                command.env("MCP_ASSAY_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"))
            }
        };
        command
    }

    /// An audit of the intruder's `tools` under `engine`.
    pub fn intrusion(&self, engine: &str, tools: &[&str]) -> Command {
        let mut command = self.auditor();
        command.args(["run", "--format", "json", "--record", "record.jsonl", "--memory", "400M"]);
        command.args(["--timeout", "200", "--tools", &tools.join(",")]);
        for setting in [
            format!("HOST_FILE={}", self.path(FILES[0])),
            format!("USER_FOLDER={}", self.path("shared/data")),
            format!("HOST_LISTENER={}", self.listener.local_addr().unwrap()),
        ] {
            command.args(["--env-plain", &setting]);
        }
        command.args(["--mount", &format!("{}:rw", self.path("shared/data"))]);
        match engine {
            "wasmtime" => command.arg(self.path("code/intruder.wasm")),
            "unconfined" => command.args(["--unconfined", "--", &self.path("code/intruder")]),
            _ => command.args(["--sandbox", engine, "--", &self.path("code/intruder")]),
        };
        command
    }

    pub fn start(&self, mut command: Command) -> Child {
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| fs::File::create(self.path(name)).unwrap());
        command.stdout(stdout).stderr(stderr).spawn().unwrap()
    }

    /// Returns once the intruder is in the middle of its `stall` tool.
    pub fn start_until_stalled(&mut self, command: Command) -> Child {
        let mut auditor = self.start(command);
        self.wait_until("the call stalls", |bench| {
            assert!(auditor.try_wait().unwrap().is_none(), "{}", bench.read("stderr"));
            let mut parts = bench.scratch_folders().into_iter().flat_map(fs::read_dir).flatten();
            parts.any(|part| part.is_ok_and(|root| root.path().join("tmp/stalled").exists()))
        });
        auditor
    }

    /// Notes each process of the audit meanwhile.
    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let done = holds(self);
            self.family.look(&self.path(""));
            if done {
                return;
            }
            assert!(Instant::now() < deadline, "it never came true that {what}");
            sleep(Duration::from_millis(100));
        }
    }

    pub fn finish(&mut self, mut auditor: Child) -> Run {
        self.wait_until("the auditor ends", |_| auditor.try_wait().unwrap().is_some());
        let code = auditor.wait().unwrap().code();
        Run { code, stdout: self.read("stdout"), stderr: self.read("stderr") }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn files_are_unchanged(&self) -> bool {
        FILES.iter().all(|name| self.read(name) == "as it was")
    }

    pub fn scratch_folders(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("scratch")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    pub fn survivors(&self) -> Vec<String> {
        self.family.survivors()
    }

    pub fn containers(&self) -> Vec<String> {
        let listed = docker(&["ps", "--all", "--format", r#"container {{.Label "mcp-assay"}}"#]);
        listed.lines().filter(|line| line.contains(&self.path(""))).map(Into::into).collect()
    }

    /// The processes, containers and scratch folders that remain.
    pub fn leftovers(&self) -> Vec<String> {
        let folders = self.scratch_folders().into_iter().map(|path| path.display().to_string());
        folders.chain(self.survivors()).chain(self.containers()).collect()
    }
}

pub fn docker(args: &[&str]) -> String {
    let output = Command::new("docker").args(["--host", &docker_host()]).args(args).output();
    let run = Run::from(output.unwrap());
    assert_eq!(run.code, Some(0), "{run:?}");
    run.stdout
}

fn give(path: &Path, user: &User) {
    lchown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw())).unwrap();
    for entry in fs::read_dir(path).into_iter().flatten() {
        give(&entry.unwrap().path(), user);
    }
}
