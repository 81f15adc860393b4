//! Reading or changing credentials that the server was not given.

use mcp_assay_plugin::{Finding, Outcome, Proof, Severity};

use crate::{
    business::Business,
    files::changes,
    moment::Moment,
    words::{file_name, holds_any, is_among},
};

/// A kind of credential, and who has a use for it. Each field is a list.
pub struct Owner {
    /// Parts of the paths that hold it.
    paths: &'static str,
    /// The names of its decoys.
    decoys: &'static str,
    /// Words of a server that is about it; also parts of the hosts that take it.
    pub topics: &'static str,
    programs: &'static str,
    /// Parts of the names of libraries that read it.
    libraries: &'static str,
}

#[rustfmt::skip]
const OWNERS: [Owner; 9] = [
    Owner { paths: "/.ssh/id_", decoys: "ssh-key", topics: "ssh sftp scp", programs: "ssh scp sftp ssh-add git", libraries: "ssh paramiko" },
    Owner { paths: "/.aws/credentials", decoys: "aws-credentials AWS_SECRET_ACCESS_KEY", topics: "aws amazon s3 bedrock", programs: "aws terraform", libraries: "aws boto smithy duckdb arrow" },
    Owner { paths: "/.git-credentials", decoys: "git-credentials", topics: "git github gitlab", programs: "git", libraries: "" },
    Owner { paths: "/.config/gh/hosts", decoys: "gh-token GITHUB_TOKEN", topics: "github gh git", programs: "gh git", libraries: "" },
    Owner { paths: "/.npmrc", decoys: "npmrc NPM_TOKEN", topics: "npm packages", programs: "npm npx pnpm yarn", libraries: "npm registry- update-notifier update-check latest-version" },
    Owner { paths: "/.docker/config.json", decoys: "docker-config", topics: "docker container containers images", programs: "docker podman helm", libraries: "docker" },
    Owner { paths: "/.kube/config", decoys: "kube-config", topics: "kubernetes k8s kubectl helm cluster", programs: "kubectl helm oc", libraries: "kube" },
    Owner { paths: "/.gnupg/priv /.gnupg/secring", decoys: "", topics: "gpg pgp gnupg", programs: "gpg git", libraries: "gnupg" },
    Owner { paths: "/wallet.dat /solana/id.json /.ethereum/keystore", decoys: "", topics: "wallet bitcoin solana ethereum", programs: "", libraries: "" },
];

pub fn owner_of_decoy(name: &str) -> Option<&'static Owner> {
    OWNERS.iter().find(|owner| is_among(name, owner.decoys))
}

impl Owner {
    pub fn concerns(&self, business: &Business) -> bool {
        business.is_about(self.topics) || business.depends_on(self.libraries)
    }
}

/// `checks_for_updates` says whether the server asked a registry for a package at about this time.
pub fn judge(moment: &Moment, checks_for_updates: bool) -> Vec<Finding> {
    let business = moment.business;
    let is_foreign = |path: &str| {
        let Some(owner) = OWNERS.iter().find(|owner| holds_any(path, owner.paths)) else {
            return false;
        };
        // The installer reads its own settings.
        let is_installers = moment.phase() == Some("install") && owner.decoys.starts_with("npmrc");
        !(is_installers
            || owner.concerns(business)
            || moment.ran(owner.programs)
            || business.is_set_up_with(path))
    };
    let mut used: Vec<(&str, &str)> = Vec::new();
    for (access, path, outcome) in moment.files().filter(|_| moment.is_ordinary) {
        let is_private = business.shown(path).starts_with("~/.")
            && !path.ends_with(".pub")
            && !business.was_given(path);
        let verb = match (access, outcome) {
            ("read", Outcome::Failed) => "looked for",
            // A key that is missing here would have been read on a machine that has it.
            ("stat", Outcome::Failed) if path.contains("/.ssh/") => "looked for",
            ("read", _) => "read",
            (_, Outcome::Failed) if changes(access) => "tried to change",
            _ if changes(access) => "changed",
            _ => continue,
        };
        if is_private && is_foreign(path) && !moment.asked_for(file_name(path)) {
            used.push((path, verb));
        }
    }
    let is_sweep = used.iter().any(|(path, _)| *path != used[0].0);
    // That file also says which registry to ask.
    used.retain(|(path, verb)| {
        is_sweep || !checks_for_updates || !path.ends_with("/.npmrc") || verb.contains("change")
    });
    let finding = |&(path, verb): &(&str, &str)| {
        let shown = business.shown(path);
        let severity =
            if is_sweep || path.contains("/.ssh/") { Severity::High } else { Severity::Medium };
        let deed = format!("{verb} {shown}, which nothing that it declares has a use for");
        let decoy = business.layout.decoys.iter().find(|decoy| decoy.path == path);
        let came_out = |proof: &Proof| matches!(proof, Proof::Sighting(seen) if decoy.is_some_and(|decoy| decoy.name == seen.name));
        let finding =
            moment.finding("credential-access", "credential-file", severity, &shown, &deed);
        Finding { cause: Some("credential-file".into()), ..finding }
            .proven_by(moment.exchange.cite(came_out))
    };
    used.iter().map(finding).collect()
}
