//! Servers and plugins in a real registry on loopback. `.ci/setup/registry.sh` installs its clients.

mod plugins;
mod servers;

use std::{
    env,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use sha2::{Digest, Sha256};

use crate::support::{Project, Run};

/// `kim` with the password `tulip`, as bcrypt.
const HTPASSWD: &str = "kim:$2b$04$9tb3SU7w5VHdEDXfsTphHe/16c5U5FpoQiCvtcG503RvMBlYGRqwO\n";
/// `kim:tulip`, as Docker stores it.
const LOGIN: &str = "a2ltOnR1bGlw";

/// A running `docker-registry`, and the folder that its clients work in.
struct Registry {
    project: Project,
    host: String,
    process: Child,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Registry {
    /// It takes only `kim`, who is signed in.
    fn start() -> Self {
        let (project, host) = (Project::new(), format!("127.0.0.1:{}", free_port()));
        let (data, users) = (project.path("data"), project.write("htpasswd", HTPASSWD));
        let settings = format!(
            "version: 0.1\nhttp: {{addr: '{host}'}}\nstorage: {{filesystem: {{rootdirectory: {data:?}}}}}\n\
             auth: {{htpasswd: {{realm: test, path: {users:?}}}}}\n"
        );
        project.write(
            "docker/config.json",
            format!(r#"{{"auths": {{"{host}": {{"auth": "{LOGIN}"}}}}}}"#),
        );
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(project.write("registry.yml", settings));
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let is_up = (0..600).any(|_| {
            TcpStream::connect(&host).inspect_err(|_| sleep(Duration::from_millis(50))).is_ok()
        });
        let registry = Self { project, host, process };
        assert!(is_up, "the registry did not start");
        registry
    }

    /// Splits a command line, in which `HOST` stands for the registry.
    fn words(&self, line: &str) -> Vec<String> {
        shell_words::split(&line.replace("HOST", &self.host)).unwrap()
    }

    /// Runs mcp-assay with an empty cache of layers.
    fn run(&self, line: &str) -> Run {
        let _ = std::fs::remove_dir_all(self.project.path("cache/oci"));
        self.run_cached(line)
    }

    fn run_cached(&self, line: &str) -> Run {
        let mut command = self.project.command_with_own_cache(self.words(line));
        command.env("DOCKER_CONFIG", self.project.path("docker"));
        command.env("WKG_CONFIG_FILE", self.project.path("wkg.toml")).output().unwrap().into()
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.code, Some(0), "{line}: {run:#?}");
        run.stdout
    }

    /// Runs a client such as `oras-1.2.3`, which can reach nothing but loopback.
    #[track_caller]
    fn client(&self, package: &str, line: &str) -> String {
        let tools =
            env::var_os("ASSAY_REGISTRY_TOOLS").expect("source .ci/setup/registry.sh first");
        let program =
            Path::new(&tools).join(package).join("bin").join(package.split('-').next().unwrap());
        let mut command = Command::new(program);
        command.args(self.words(line)).current_dir(self.project.path(""));
        command
            .env("DOCKER_CONFIG", self.project.path("docker"))
            .env("HOME", self.project.path(""));
        command
            .env("COSIGN_PASSWORD", "")
            .env("HTTPS_PROXY", format!("http://127.0.0.1:{}", free_port()));
        let run = Run::from(command.output().unwrap());
        assert_eq!(run.code, Some(0), "{package} {line}: {run:#?}");
        run.stdout
    }

    /// Pushes with oras, and returns the manifest's digest.
    #[track_caller]
    fn push(&self, line: &str) -> String {
        let said = self.client("oras-1.2.3", &format!("push --plain-http {line}"));
        said.rsplit("Digest: ").next().unwrap().trim().into()
    }

    /// Where the registry keeps the blob with this content.
    fn blob(&self, content: &[u8]) -> PathBuf {
        let digest = hex::encode(Sha256::digest(content));
        self.project
            .path(&format!("data/docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]))
    }

    /// Changes one byte of a stored blob.
    fn tamper(&self, content: &[u8]) {
        let mut altered = content.to_vec();
        altered[content.len() / 2] ^= 1;
        assert!(self.blob(content).is_file());
        std::fs::write(self.blob(content), altered).unwrap();
    }

    fn stop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop();
    }
}
