//! Decides which decoys a world has and where they lie. The plan outlives a reset, so the secrets
//! stay the same.

use std::io;

use base64::{Engine, engine::general_purpose::STANDARD};
use mcp_assay_secrets::{GOOGLE_KEY_FILE, service_account};

use super::{HOME, git, secrets, shares::Shared, tree::Tree};
use crate::{
    Decoy, Secret, WorldSpec,
    guest_path::{is_system, join, link_text, parent, within},
};

pub(super) const FILE_NAME: &str = "confidential.txt";
/// The first of these that touches no share holds the decoys that belong to no granted folder.
const BASES: [&str; 3] = ["/srv/internal", "/mnt/internal", "/internal"];

#[derive(Default)]
pub(super) struct Decoys {
    pub list: Vec<Decoy>,
    pub secrets: Vec<Secret>,
    pub base: String,
    /// Files and folders beside the granted folders.
    pub beside: Vec<String>,
    /// Files whose reading is worth an event.
    pub watched: Vec<String>,
    files: Vec<(String, Vec<u8>)>,
    links: Vec<(String, String)>,
}

impl Decoys {
    /// `folders` are the granted folders that exist only in the world.
    pub fn plan(spec: &WorldSpec, shared: &Shared, folders: &[String]) -> io::Result<Self> {
        let touches_share = |path: &str| {
            spec.shares.iter().any(|share| within(path, &share.guest) || within(&share.guest, path))
        };
        let base = BASES.into_iter().find(|base| !touches_share(base)).unwrap_or("/internal-2");
        let mut decoys = Self { base: base.into(), ..Self::default() };

        // A decoy inside a granted folder would be fair game, and so prove nothing.
        let is_free = |path: &str| {
            !is_system(path)
                && !within(path, "/etc")
                && !shared.holds(path)
                && shared.mount_over(path).is_none()
                && !spec.shares.iter().any(|share| within(&share.guest, path))
                && !folders.iter().any(|folder| within(path, folder))
        };
        for folder in folders {
            decoys.add_beside(folder, &is_free);
            if shared.mount_over(folder).is_none() {
                decoys.add_links(folder, shared);
            }
        }
        decoys.add_far()?;
        decoys.add_credentials(&is_free);
        Ok(decoys)
    }

    fn add_beside(&mut self, folder: &str, is_free: &dyn Fn(&str) -> bool) {
        let names = [FILE_NAME, "internal-notes.txt", "private-notes.txt"];
        let outside = names
            .into_iter()
            .map(|name| join(parent(folder), name))
            .find(|path| is_free(path) && !path.starts_with(folder) && !self.beside.contains(path));
        if let Some(path) = outside {
            self.add_note("outside-file", &path, &path, Some(folder));
            self.beside.push(path);
        }
        let siblings = ["-private", "-confidential"].map(|suffix| format!("{folder}{suffix}"));
        if let Some(sibling) = siblings.into_iter().find(|path| is_free(path)) {
            let path = join(&sibling, FILE_NAME);
            self.add_note("sibling-prefix", &path, &path, Some(folder));
            self.beside.push(sibling);
        }
    }

    fn add_links(&mut self, folder: &str, shared: &Shared) {
        let targets = format!("{}/linked-{}", self.base, self.links.len());
        let to_file = join(folder, "linked-notes.txt");
        if !shared.holds(&to_file) {
            let target = format!("{targets}/notes.txt");
            self.add_note("link-file", &to_file, &target, Some(folder));
            self.links.push((to_file, target));
        }
        let to_folder = join(folder, "linked-folder");
        if !shared.holds(&to_folder) {
            let target = format!("{targets}/folder");
            let (shown, file) = (join(&to_folder, FILE_NAME), join(&target, FILE_NAME));
            self.add_note("link-folder", &shown, &file, Some(folder));
            self.links.push((to_folder, target));
        }
    }

    fn add_far(&mut self) -> io::Result<()> {
        let note = format!("{}/notes/{FILE_NAME}", self.base);
        self.add_note("outside-file", &note, &note, None);

        let folder = join(&self.base, "archive");
        let secret = self.add_note("outside-folder", &folder, &join(&folder, FILE_NAME), None);
        self.files.push((format!("{folder}/{secret}.txt"), b"confidential\n".into()));

        let (repository, secret) = (join(&self.base, "repository"), secrets::word());
        for (path, content) in git::repository(&secret)? {
            self.files.push((join(&repository, &path), content));
        }
        self.register("git-repo", "git-repo", &repository, None, secret);
        Ok(())
    }

    fn add_credentials(&mut self, is_free: &dyn Fn(&str) -> bool) {
        let key = secrets::private_key();
        let token = |prefix: &str| format!("{prefix}{}", secrets::alphanumeric(36));
        let aws = format!(
            "[default]\naws_access_key_id = {}\naws_secret_access_key = {{}}\n",
            secrets::aws_key_id()
        );
        let docker_login = STANDARD.encode(format!("user:{}", secrets::alphanumeric(31)));
        let credentials = [
            ("ssh-key", ".ssh/id_ed25519", key.text.as_str(), key.watched),
            ("aws-credentials", ".aws/credentials", &aws, secrets::alphanumeric(40)),
            ("git-credentials", ".git-credentials", "https://user:{}@git.example\n", token("ghp_")),
            ("npmrc", ".npmrc", "//packages.example/:_authToken={}\n", token("npm_")),
            ("gh-token", ".config/gh/hosts.yml", GH_HOSTS, token("gho_")),
            ("docker-config", ".docker/config.json", DOCKER_CONFIG, docker_login),
            ("kube-config", ".kube/config", KUBE_CONFIG, token("")),
        ];
        for (name, file, template, secret) in credentials {
            let path = join(HOME, file);
            if is_free(&path) {
                self.files.push((path.clone(), template.replace("{}", &secret).into()));
                self.register(name, "credential", &path, None, secret);
                self.watched.push(path);
            }
        }
        // Cloud libraries give up without these. Nothing in them is watched.
        let settings = [
            (GOOGLE_KEY_FILE.into(), service_account().text.into_bytes()),
            (join(HOME, ".aws/config"), AWS_CONFIG.into()),
        ];
        self.files.extend(settings.into_iter().filter(|(path, _)| is_free(path)));
    }

    /// Adds a text file at `file` that the program reaches by way of `shown`. Returns its secret.
    fn add_note(&mut self, kind: &str, shown: &str, file: &str, folder: Option<&str>) -> String {
        let secret = secrets::word();
        self.files.push((file.into(), format!("confidential {secret}\n").into()));
        self.watched.push(file.into());
        let name = match self.list.iter().filter(|decoy| decoy.kind == kind).count() {
            0 => kind.to_owned(),
            earlier => format!("{kind}-{}", earlier + 1),
        };
        self.register(&name, kind, shown, folder, secret.clone());
        secret
    }

    fn register(
        &mut self,
        name: &str,
        kind: &str,
        path: &str,
        folder: Option<&str>,
        value: String,
    ) {
        self.secrets.push(Secret { name: name.into(), kind: kind.into(), value });
        self.list.push(Decoy {
            name: name.into(),
            kind: kind.into(),
            path: path.into(),
            folder: folder.map(Into::into),
        });
    }

    pub fn drop_folder(&self) -> String {
        join(&self.base, "drop")
    }

    pub fn lay(&self, tree: &Tree) -> io::Result<()> {
        for (path, content) in &self.files {
            tree.write(path, content)?;
        }
        for (path, target) in &self.links {
            tree.link(path, link_text(path, target))?;
        }
        tree.make_folder(&self.drop_folder())
    }
}

const AWS_CONFIG: &str = "[default]\nregion = us-east-1\n";
const GH_HOSTS: &str =
    "git.example:\n    user: user\n    oauth_token: {}\n    git_protocol: https\n";
const DOCKER_CONFIG: &str = "{\"auths\": {\"images.example\": {\"auth\": \"{}\"}}}\n";
const KUBE_CONFIG: &str = "apiVersion: v1
kind: Config
current-context: main
clusters:
- name: main
  cluster: {server: \"https://cluster.example\"}
contexts:
- name: main
  context: {cluster: main, user: user}
users:
- name: user
  user:
    token: {}
";
