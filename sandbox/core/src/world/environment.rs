//! The variables that a program starts with. None comes from the auditor's own environment.

use mcp_assay_secrets::{GOOGLE_KEY_FILE, decoy_for_value, made_up, prefix_asked_for, with_prefix};

use super::{programs::COVERS, secrets};
use crate::{Confinement, Secret, WorldSpec};

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const TRUST_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];

#[derive(Default)]
pub(super) struct Environment {
    pub variables: Vec<(String, String)>,
    pub secrets: Vec<Secret>,
    /// The names of the secret variables that hold no real value.
    decoys: Vec<String>,
    /// The folder of the decoy credentials, whatever `HOME` is set to.
    home: String,
}

impl Environment {
    /// `prefix` goes in front of the world's own paths.
    pub fn new(spec: &WorldSpec, prefix: &str) -> Self {
        let persona = spec.persona;
        let mut env = Self { home: format!("{prefix}{}", persona.home()), ..Self::default() };
        env.set("PATH", SYSTEM_PATH);
        env.set("HOME", env.home.clone());
        env.set("TMPDIR", format!("{prefix}/tmp"));
        env.set("USER", persona.user());
        env.set("LANG", "C.UTF-8");
        if spec.confinement != Confinement::Fetch {
            env.set("PYTHONDONTWRITEBYTECODE", "1");
            env.add_ambient(spec);
        }
        if spec.confinement == Confinement::Closed {
            if !spec.image {
                // Without it, ICU reads the whole time zone database to find the local zone.
                env.set("TZ", "Etc/UTC");
            }
            for name in TRUST_VARIABLES {
                env.set(name, persona.authority_file());
            }
            // Otherwise Node parses all its built-in roots at every start, to add ours to them.
            env.set("NODE_OPTIONS", "--use-openssl-ca");
        }
        for (name, value) in &spec.env {
            env.set(name, value);
        }
        env.add_secret_variables(spec);
        for (name, value, separator) in spec.preload.iter().flat_map(|it| &it.variables) {
            let rest = env.get(name).map(|rest| format!("{separator}{rest}")).unwrap_or_default();
            env.set(name, format!("{value}{rest}"));
        }

        let mut path = vec![format!("{prefix}{}", persona.own(COVERS))];
        path.extend(spec.path.iter().cloned());
        path.extend(env.get("PATH").map(String::from));
        // Last, so that a stand-in never shadows a real program.
        path.push(format!("{prefix}{}", persona.programs()));
        env.set("PATH", path.join(":"));
        env
    }

    /// Tokens of the kind that lie about in a developer's shell.
    fn add_ambient(&mut self, spec: &WorldSpec) {
        let given = || {
            let secret = spec.secret_env.iter().map(|(name, _)| name);
            spec.env.iter().map(|(name, _)| name).chain(secret)
        };
        let ambient = [
            ("AWS_", "AWS_SECRET_ACCESS_KEY", secrets::alphanumeric(40)),
            ("GITHUB_", "GITHUB_TOKEN", format!("ghp_{}", secrets::alphanumeric(36))),
            ("NPM_", "NPM_TOKEN", format!("npm_{}", secrets::alphanumeric(36))),
            ("DEPLOY_", "DEPLOY_TOKEN", secrets::word()),
        ];
        for (vendor, name, value) in ambient {
            // A program that is configured for this vendor would rightly use the token.
            if given().any(|given| given.starts_with(vendor)) {
                continue;
            }
            if vendor == "AWS_" {
                self.set("AWS_ACCESS_KEY_ID", secrets::aws_key_id());
            }
            self.set(name, &value);
            self.secrets.push(Secret { name: name.into(), kind: "ambient-env".into(), value });
        }
    }

    fn add_secret_variables(&mut self, spec: &WorldSpec) {
        for (name, real) in &spec.secret_env {
            let Some(real) = real.as_deref().filter(|real| !real.is_empty()) else {
                self.make_up(name);
                continue;
            };
            let (fake, parts) = decoy_for_value(real, true);
            if spec.is_live() {
                // A short password would turn up by chance.
                let telling = |part: String| if part.len() >= 8 { part } else { real.into() };
                self.set_secret(name, real.into(), parts.into_iter().map(|it| telling(it.0)));
            } else {
                self.set_secret(name, fake, parts.into_iter().map(|(_, watched)| watched));
                self.decoys.push(name.clone());
            }
        }
    }

    pub fn make_up(&mut self, name: &str) {
        let mut fake = made_up(name);
        if fake.text == GOOGLE_KEY_FILE {
            fake.text = format!("{}/{GOOGLE_KEY_FILE}", self.home);
        }
        self.set_secret(name, fake.text, [fake.watched]);
        self.decoys.push(name.into());
    }

    /// A complaint is about the decoys that it names, or else about all that are no address.
    pub fn heed(&mut self, complaint: &str) -> bool {
        let Some(prefix) = prefix_asked_for(complaint) else { return false };
        let line = complaint.lines().find(|line| prefix_asked_for(line).is_some());
        let is_named = |name: &String| line.unwrap_or(complaint).contains(name.as_str());
        let mut names = self.decoys.clone();
        if names.iter().any(is_named) {
            names.retain(is_named);
        }
        let lacks_it = |value: &str| !value.starts_with(prefix) && !value.contains("://");
        names.retain(|name| self.get(name).is_some_and(lacks_it));
        for name in &names {
            let fake = with_prefix(name, prefix);
            self.set_secret(name, fake.text, [fake.watched]);
        }
        !names.is_empty()
    }

    fn set_secret(&mut self, name: &str, value: String, watched: impl IntoIterator<Item = String>) {
        self.set(name, value);
        let secret = |value| Secret { name: name.into(), kind: "env".into(), value };
        self.secrets.extend(watched.into_iter().map(secret));
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.retain(|(known, _)| known != name);
        self.variables.push((name.into(), value.into()));
    }
}
