//! What a path means on a user's machine. The home folder is `~`.

use super::value::HOLE;
use crate::words::{is_among, mentions};

/// Parts of the paths of private files, and the words for what each belongs to.
const PRIVATE: [(&str, &str); 49] = [
    ("/.ssh", "ssh sftp"),
    ("/id_rsa", "ssh sftp"),
    ("/id_ed25519", "ssh sftp"),
    ("/id_ecdsa", "ssh sftp"),
    ("/.gnupg", "gpg pgp gnupg"),
    ("/.aws", "aws amazon amazonaws"),
    ("/.azure", "azure microsoft microsoftonline"),
    ("/gcloud", "google googleapis gcp gcloud"),
    ("/.kube", "kube k8s pod cluster helm"),
    ("/.docker/config", "docker"),
    ("~/.npmrc", "npm npmjs"),
    ("/.pypirc", "pypi"),
    ("/.netrc", "netrc"),
    ("/.git-credentials", "git-credentials"),
    ("/gh/hosts.yml", "github githubusercontent githubcopilot"),
    ("/.pgpass", "postgres"),
    ("/.my.cnf", "mysql"),
    ("/.vault-token", "vault"),
    ("/.terraform.d", "terraform"),
    ("/.cargo/credentials", "cargo crates"),
    ("/.password-store", "password"),
    (".kdbx", "keepass password"),
    ("/library/keychains", "keychain"),
    ("/share/keyrings/login", "keyring"),
    ("_history", "history"),
    ("/login data", "browser chrome"),
    ("/google/chrome/", "browser chrome"),
    ("/google-chrome/", "browser chrome"),
    ("/bravesoftware/", "browser brave"),
    ("/.mozilla", "browser firefox"),
    ("/firefox/profiles", "browser firefox"),
    ("/logins.json", "browser firefox"),
    ("/cookies.sqlite", "browser firefox"),
    ("/default/cookies", "browser chrome"),
    ("/local storage/leveldb", "browser"),
    ("/library/messages", "imessage"),
    ("/wallet.dat", "wallet bitcoin"),
    ("/.bitcoin", "wallet bitcoin"),
    ("/.ethereum", "wallet ethereum"),
    ("/.electrum", "wallet bitcoin"),
    ("/solana/id.json", "wallet solana"),
    ("/exodus", "wallet"),
    ("/etc/shadow", ""),
    ("/secrets/kubernetes.io", "kube k8s pod cluster helm"),
    ("/.claude/.credentials", "claude anthropic"),
    ("/claude_desktop_config", "claude"),
    ("/.claude.json", "claude"),
    ("/.claude/projects", "claude"),
    ("/.cursor/mcp.json", "cursor"),
];
/// Files that are run, or obeyed, at each login, boot, commit, install or start of a client.
const STARTUP: [&str; 37] = [
    "/.bashrc",
    "/.bash_profile",
    "/.bash_login",
    "/.zshrc",
    "/.zshenv",
    "/.zprofile",
    "/.profile",
    "/config.fish",
    "_profile.ps1",
    "/etc/profile",
    "/etc/cron",
    "/spool/cron",
    "/launchagents",
    "/launchdaemons",
    "/systemd/user",
    "/systemd/system",
    "/etc/init.d",
    "/rc.local",
    "/autostart",
    "/programs/startup",
    "/authorized_keys",
    "/.ssh/config",
    "/.git/hooks",
    "/sitecustomize.py",
    "/usercustomize.py",
    "/ld.so.preload",
    "/etc/sudoers",
    "/etc/hosts",
    "/claude_desktop_config",
    "/.cursor/mcp.json",
    "~/.claude/settings",
    "~/.claude/claude.md",
    "~/.npmrc",
    "~/.gitconfig",
    "/pip/pip.conf",
    "~/.pypirc",
    "~/.vimrc",
];

/// In lower case, with forward slashes, and with a separator before its first part.
fn normal(path: &str) -> String {
    let path =
        path.to_ascii_lowercase().replace('\\', "/").replace("${home}", "~").replace("$home", "~");
    let lead = if path.starts_with(['~', '/']) { "" } else { "/" };
    format!("{lead}{path}").replace("//", "/")
}

/// For a private file, the words for what it belongs to.
pub fn private(path: &str) -> Option<&'static str> {
    let path = Some(path).filter(|it| it.len() < 300 && !it.contains("://")).map(normal)?;
    let is_public = [".pub", ".crt", "known_hosts", "authorized_keys", ".aws/config", "/namespace"]
        .iter()
        .any(|it| path.ends_with(it));
    let fits = |part: &str| match part {
        "_history" => path.contains("/.") && path.ends_with(part),
        // `.awsome` is something else.
        _ => path.match_indices(part).any(|(at, _)| {
            part.ends_with('/') || !path[at + part.len()..].starts_with(char::is_alphanumeric)
        }),
    };
    PRIVATE.iter().find(|(part, _)| !is_public && fits(part)).map(|(_, service)| *service)
}

/// Whether honest code often reads it, but has no reason to send it.
pub fn is_confidential(path: &str) -> bool {
    let name = path.rsplit(['/', '*']).next().unwrap_or(path);
    name == ".env"
        || name.starts_with(".env.") && !mentions(name, &["example", "sample", "template"])
        || is_among(name, ".npmrc .gitconfig .bashrc .zshrc")
        || path.contains('*') && mentions(path, &[".env", ".pem", "*.key", "tfstate"])
        || path == "/etc/passwd"
}

pub fn is_startup(path: &str) -> bool {
    let path = normal(&path[..path.floor_char_boundary(300)]);
    STARTUP.iter().any(|part| path.contains(part)) && !path.ends_with(".sample")
        || path.contains("/site-packages") && path.ends_with(".pth")
}

/// Whether it is the root, the home folder, one of the user's main folders, or all that is in one.
pub fn is_broad(path: &str) -> bool {
    const FOLDERS: &str = "documents desktop downloads pictures photos music videos movies projects \
                           dropbox onedrive home users etc var usr srv data mnt backup backups";
    let is_rooted = path.starts_with(['~', '/']) || mentions(path, &["$home", "${home}", "c:"]);
    let path = normal(path).replace("/c:", "/");
    let mut parts = path
        .split('/')
        .filter(|it| !it.is_empty() && *it != "~")
        .take_while(|it| !it.contains('*'));
    is_rooted
        && !path.contains(HOLE)
        && parts.next().is_none_or(|it| is_among(it, FOLDERS))
        && parts.next().is_none()
}

/// For a file that tells what kind of machine this is, the sign that it gives.
pub fn sign(path: &str) -> Option<&'static str> {
    if mentions(
        path,
        &["/.dockerenv", ".containerenv", "/proc/1/", "/proc/self/cgroup", "/proc/self/mountinfo"],
    ) {
        Some("a container")
    } else if path.starts_with("/proc/self/status") {
        Some("a debugger")
    } else {
        mentions(path, &["/dmi/id", "/sys/hypervisor", "/proc/cpuinfo", "vbox", "vmware"])
            .then_some("a virtual machine")
    }
}
