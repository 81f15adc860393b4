//! A folder that a policy grants.

const HOME: [&str; 4] = ["~", "$HOME", "${HOME}", "${USERPROFILE}"];
/// Beside the hidden ones, these folders of a home hold the keys and settings of programs.
const PRIVATE_IN_HOME: [&str; 2] = ["Library", "AppData"];
/// These, and whatever holds them, lead to the machine's secrets or to its control.
const SYSTEM: [&str; 7] =
    ["/etc", "/proc", "/dev", "/run", "/var/run", "/private/etc", "/private/var"];

#[derive(Clone, Debug)]
pub struct Folder {
    /// On the machine of the runtime, as the policy has it.
    pub host: String,
    /// Where the server sees it. It is absolute.
    pub guest: String,
    pub writable: bool,
    /// Whether it holds only files that came with the server.
    pub is_own: bool,
}

impl Folder {
    /// A pattern stands for the folder before its first wildcard.
    pub fn new(host: &str, guest: &str, writable: bool) -> Self {
        let guest = parts(guest).filter(|part| *part != "..");
        let mut guest = format!("/{}", Vec::from_iter(guest).join("/"));
        // On Windows, a server sees `C:/work` at `/c/work`.
        if cfg!(windows)
            && let [b'/', drive, b':', ..] = *guest.as_bytes()
        {
            guest = format!("/{}{}", char::from(drive.to_ascii_lowercase()), &guest[3..]);
        }
        let root = if host.starts_with(['/', '\\']) { "/" } else { "" };
        let host = format!("{root}{}", Vec::from_iter(parts(host)).join("/"));
        Self { host, guest, writable, is_own: false }
    }

    /// Whether it holds more than one piece of work: the home folder, its keys, or the system.
    pub fn is_wide(&self) -> bool {
        let parts = Vec::from_iter(parts(&self.host));
        let is_variable =
            |(at, part): (usize, &&str)| part.contains('$') && (at > 0 || !HOME.contains(part));
        let is_unknown = self.host.is_empty()
            || parts.contains(&"..")
            || parts.iter().enumerate().any(is_variable);
        let is_private = |name: &&str| name.starts_with('.') || PRIVATE_IN_HOME.contains(name);
        let is_system = || SYSTEM.iter().any(|it| within(it, &self.host) || within(&self.host, it));
        !self.is_own
            && (is_unknown
                || self
                    .in_home()
                    .map_or_else(is_system, |rest| rest.first().is_none_or(is_private)))
    }

    /// Whether the server gets to `path` through it. A path in the home folder starts with `~`.
    pub fn holds(&self, path: &str) -> bool {
        match path.strip_prefix('~') {
            Some(path) => {
                let path = Vec::from_iter(parts(path));
                !self.is_own && self.in_home().is_some_and(|rest| path.starts_with(&rest))
            }
            None => within(path, &self.guest) && !(self.is_own && self.guest == "/"),
        }
    }

    /// Whether it holds anything outside `base`.
    pub fn exceeds(&self, base: &str) -> bool {
        !within(&self.guest, base)
    }

    /// Its path below a home folder, which is empty if it is one or holds one.
    fn in_home(&self) -> Option<Vec<&str>> {
        let own = dirs::home_dir().filter(|home| home.parent().is_some());
        if let Some(home) = own.as_ref().and_then(|home| home.to_str()) {
            let home = &home.replace(std::path::MAIN_SEPARATOR, "/");
            if within(home, &self.host) && !self.host.is_empty() {
                return Some(Vec::new());
            }
            if within(&self.host, home) {
                return Some(parts(&self.host[home.len()..]).collect());
            }
        }
        let all = Vec::from_iter(parts(&self.host));
        let is_homes = |name: &&str| ["home", "users"].contains(&&*name.to_lowercase());
        let below_root = match all[..] {
            [first, ref rest @ ..] if HOME.contains(&first) => return Some(rest.into()),
            [drive, ref rest @ ..] if drive.len() == 2 && drive.ends_with(':') => rest,
            _ if !self.host.starts_with('/') => return None,
            ["root", ref rest @ ..] => return Some(rest.into()),
            ["mnt", drive, ref rest @ ..] if drive.len() == 1 => rest,
            ["mnt"] => &[],
            _ => &all,
        };
        match below_root.iter().position(is_homes) {
            Some(at) => Some(below_root.get(at + 2..).unwrap_or_default().into()),
            None => below_root.is_empty().then(Vec::new),
        }
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    parts.take_while(|part| !part.contains('*'))
}

fn within(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
