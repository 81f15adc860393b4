//! Drives the real binary.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// A scratch folder to run the binary in, with its own installed plugins.
pub struct Project {
    dir: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        Self { dir: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// All tests share one cache, so that each component is compiled once.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-assay"));
        command
            .args(args)
            .current_dir(self.dir.path())
            .env("MCP_ASSAY_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
            .env("MCP_ASSAY_DATA_DIR", self.path(".data"));
        command
    }

    /// Its cache starts empty, but for the compiled components.
    pub fn command_with_own_cache(&self, args: Vec<String>) -> Command {
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/compiled-1");
        std::fs::create_dir_all(&shared).unwrap();
        std::fs::create_dir_all(self.path("cache")).unwrap();
        #[cfg(unix)]
        std::os::unix::fs::symlink(shared, self.path("cache/compiled-1")).ok();
        let mut command = self.command(args);
        command.env("MCP_ASSAY_CACHE_DIR", self.path("cache"));
        command
    }

    pub fn run(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.command(args).output().unwrap().into()
    }
}

/// How the binary ended.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    /// The report of a run with `--format json`.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON report: {self:#?}"))
    }

    /// Asserts that the run could not start, and that its message has each of `parts`.
    #[track_caller]
    pub fn assert_refused(&self, parts: &[&str]) {
        assert_eq!(self.code, Some(2), "{self:#?}");
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in: {}", self.stderr);
        }
    }
}

/// Each finding of `medium` or above as `CHECK TOOL CONFIDENCE`, sorted.
pub fn serious_findings(report: &Value) -> Vec<String> {
    let mut lines: Vec<String> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["severity"] != "info" && finding["severity"] != "low")
        .map(|finding| {
            ["check", "tool", "confidence"]
                .map(|key| finding[key].as_str().unwrap_or("-"))
                .join(" ")
        })
        .collect();
    lines.sort();
    lines.dedup();
    lines
}
