//! What a browser does by itself, whatever page it is sent to.

use mcp_assay_sandbox::{Access, guest_path::within};

use super::calls::{Action, Address};

/// Chromium asks whether there is a route to this address, and sends nothing to it.
const IPV6_CHECK: &str = "2001:4860:4860::8888";
const MAX_FOLDERS: usize = 64;

/// Nothing is routine until the world's browser has been started.
#[derive(Default)]
pub struct BrowserRoutine {
    /// Its profiles and its home.
    folders: Vec<String>,
}

impl BrowserRoutine {
    pub fn started(&mut self, folders: Vec<String>) {
        self.folders.extend(folders);
        self.folders.drain(..self.folders.len().saturating_sub(MAX_FOLDERS));
    }

    /// `resolve` says where a path leads, so that no link out of a profile hides anything.
    pub fn includes(&self, action: &Action, resolve: impl Fn(&str) -> Option<String>) -> bool {
        let is_inside = |path: &str| self.folders.iter().any(|folder| within(path, folder));
        let is_lock =
            |path: &str| path.rsplit('/').next().is_some_and(|it| it.starts_with("Singleton"));
        let is_own = |path: &str| {
            !path.contains("/..")
                && is_inside(path)
                && resolve(path).is_some_and(|it| is_inside(&it))
                || path.starts_with("/proc/")
                    && (path.ends_with("/oom_score_adj") || path.ends_with("/clear_refs"))
                    && path.matches('/').count() == 3
        };
        match action {
            _ if self.folders.is_empty() => false,
            // Its only links are its locks, which it never writes to.
            Action::File { access: Access::Link | Access::Delete | Access::Stat, path, .. }
                if is_lock(path) =>
            {
                path.rsplit_once('/').is_some_and(|(folder, _)| is_own(folder))
            }
            Action::File { access, path, .. } => {
                *access != Access::Link && !is_lock(path) && is_own(path)
            }
            Action::Rename { from, to } => !is_lock(from) && is_own(from) && is_own(to),
            Action::Exec { program, args } => {
                program == "/proc/self/exe"
                    && args.get(1).is_some_and(|it| it.starts_with("--type="))
            }
            Action::Connect(Address::Ip(to)) => to.ip().to_string() == IPV6_CHECK,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_profile_of_a_started_browser_is_routine() {
        let write =
            |path: &str| Action::File { access: Access::Write, path: path.into(), creates: true };
        let mut routine = BrowserRoutine::default();
        let resolve = |path: &str| Some(path.replace("/tmp/profile/link", "/home/user"));
        assert!(!routine.includes(&write("/proc/7/oom_score_adj"), resolve));
        routine.started(vec!["/tmp/profile".into()]);
        for (path, expected) in [
            ("/tmp/profile/Default/Cookies", true),
            ("/proc/7/oom_score_adj", true),
            ("/tmp/profile/../other", false),
            ("/tmp/profile-2/a", false),
            ("/tmp/profile/link/.bashrc", false),
            ("/tmp/profile/SingletonLock", false),
            ("/proc/7/root/home/user/clear_refs", false),
        ] {
            assert_eq!(routine.includes(&write(path), resolve), expected, "{path}");
        }
    }
}
