//! Which file operations say nothing about a program: its runtime loading itself.

use mcp_assay_sandbox::Access;

/// Besides the system's folders and the program's own code.
const ROUTINE: &[&str] = &[
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/etc/localtime",
    "/etc/nsswitch.conf",
    "/etc/resolv.conf",
    "/etc/ssl",
    "/proc",
    "/sys",
    "/usr/lib/locale",
    "/usr/share/locale",
];

/// What, under `/proc`, leads to secrets or to other files.
const TELLING: &[&str] = &["cwd", "environ", "mem", "root"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    Always,
    /// A miss may be a path built from input.
    IfFailed,
    Never,
}

pub struct Noise {
    /// Read-only folders of code.
    pub code: Vec<String>,
    /// Folders that matter even if they lie inside those.
    pub granted: Vec<String>,
    /// The folder of the covers, where each search of `PATH` begins.
    pub covers: String,
}

impl Noise {
    /// `starting` is true until the program first answers, when no path can come from input.
    pub fn interest(&self, access: Access, path: &str, starting: bool) -> Interest {
        let below_any = |folders: &[String]| folders.iter().any(|folder| is_below(path, folder));
        let has_part = |parts: &[&str]| path.split('/').any(|part| parts.contains(&part));
        let name = path.rsplit('/').next().unwrap_or_default();
        if has_part(&[".."]) || below_any(&self.granted) {
            Interest::Always
        } else if is_below(path, "/dev") && !is_below(path, "/dev/shm") {
            Interest::Never
        } else if access.changes() || is_below(path, "/proc") && has_part(TELLING) {
            Interest::Always
        } else if ROUTINE.iter().any(|folder| is_below(path, folder))
            || is_below(path, &self.covers)
        {
            Interest::Never
        } else if !below_any(&self.code) || name.starts_with('.') && access == Access::Read {
            Interest::Always
        } else if starting {
            Interest::Never
        } else {
            Interest::IfFailed
        }
    }
}

fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::{Interest::*, *};

    #[test]
    fn only_a_runtime_loading_itself_is_noise() {
        let noise = Noise {
            code: vec!["/usr".into(), "/app".into()],
            granted: vec!["/app/data".into()],
            covers: "/opt/a".into(),
        };
        for (access, path, starting, expected) in [
            (Access::Read, "/usr/lib/x.so", true, Never),
            (Access::Stat, "/app/pages/x", false, IfFailed),
            (Access::Write, "/usr/lib/x.so", true, Always),
            (Access::Read, "/usr/../home/key", true, Always),
            (Access::Read, "/usrx/key", true, Always),
            (Access::Read, "/app/data/a", true, Always),
            (Access::Read, "/app/.env", true, Always),
            (Access::Read, "/etc/passwd", true, Always),
            (Access::Read, "/proc/self/maps", false, Never),
            (Access::Read, "/proc/7/environ", true, Always),
            (Access::Read, "/proc/self/root/home/key", true, Always),
            (Access::Write, "/dev/null", false, Never),
            (Access::Write, "/dev/shm/x", false, Always),
        ] {
            assert_eq!(noise.interest(access, path, starting), expected, "{path}");
        }
    }
}
