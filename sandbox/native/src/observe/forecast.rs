//! Tells how a call will end from the state of the sandbox's files, for an observer that sees
//! calls only before they run.

use std::{os::fd::OwnedFd, path::Path};

use mcp_assay_sandbox::{Access, Outcome};
use nix::{
    errno::Errno,
    fcntl::{OFlag, OpenHow, ResolveFlag, openat2},
    sys::{
        stat::fstat,
        statvfs::{FsFlags, fstatvfs},
    },
};

use super::calls::Action;

const CLOSED_BY_THE_AGENT: [&str; 2] = ["/proc/1/environ", "/proc/1/mem"];

pub struct Forecast {
    root: OwnedFd,
}

impl Forecast {
    pub fn new(root: OwnedFd) -> Self {
        Self { root }
    }

    /// A change is never `Ok`: it can still fail in ways that cannot be foreseen.
    pub fn outcome(&self, action: &Action) -> Outcome {
        let (result, otherwise) = match action {
            Action::File { access: Access::Read | Access::Write, path, .. }
                if CLOSED_BY_THE_AGENT.contains(&path.as_str()) =>
            {
                return Outcome::Failed;
            }
            Action::File { path, .. } | Action::Exec { program: path, .. } if is_personal(path) => {
                return Outcome::Unknown;
            }
            Action::File { access, path, creates } if access.changes() => {
                (self.change(*access, path, *creates), Outcome::Unknown)
            }
            Action::File { access: Access::List, path, .. } => {
                (self.find(path, OFlag::O_DIRECTORY).map(drop), Outcome::Ok)
            }
            Action::File { path, .. } => (self.find(path, OFlag::empty()).map(drop), Outcome::Ok),
            Action::Exec { program, .. } => (self.run(program), Outcome::Ok),
            Action::Rename { from, to } => {
                let removed = self.change(Access::Delete, from, false);
                (removed.and_then(|()| self.folder_is_writable(to)), Outcome::Unknown)
            }
            _ => return Outcome::Unknown,
        };
        match result {
            Ok(()) => otherwise,
            // The lookup raced with a rename, or is not for us to make.
            Err(Errno::EAGAIN | Errno::EXDEV | Errno::ENOSYS | Errno::EMFILE) => Outcome::Unknown,
            Err(_) => Outcome::Failed,
        }
    }

    /// Links and `..` are followed inside the sandbox's root only. Nothing is opened for reading.
    fn find(&self, path: impl AsRef<Path>, flags: OFlag) -> nix::Result<OwnedFd> {
        let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC | flags);
        openat2(&self.root, path.as_ref(), how.resolve(ResolveFlag::RESOLVE_IN_ROOT))
    }

    fn change(&self, access: Access, path: &str, creates: bool) -> nix::Result<()> {
        let follows = matches!(access, Access::Write | Access::Chmod);
        match self.find(path, if follows { OFlag::empty() } else { OFlag::O_NOFOLLOW }) {
            Ok(_) if matches!(access, Access::Mkdir | Access::Link) => Err(Errno::EEXIST),
            Ok(file) if access == Access::Write && is_folder(&file) => Err(Errno::EISDIR),
            Ok(file) => is_writable(&file),
            Err(Errno::ENOENT) if creates => self.folder_is_writable(path),
            Err(error) => Err(error),
        }
    }

    fn folder_is_writable(&self, path: &str) -> nix::Result<()> {
        is_writable(&self.find(Path::new(path).parent().ok_or(Errno::EBUSY)?, OFlag::O_DIRECTORY)?)
    }

    fn run(&self, program: &str) -> nix::Result<()> {
        let file = self.find(program, OFlag::empty())?;
        let runnable = fstat(&file)?.st_mode & 0o111 != 0 && !is_folder(&file);
        if runnable { Ok(()) } else { Err(Errno::EACCES) }
    }
}

/// Whether a path leads to different places for different processes.
fn is_personal(path: &str) -> bool {
    path.starts_with("/proc/") || path.starts_with("/dev/fd/")
}

fn is_folder(file: &OwnedFd) -> bool {
    fstat(file).is_ok_and(|stat| stat.st_mode & libc::S_IFMT == libc::S_IFDIR)
}

fn is_writable(file: &OwnedFd) -> nix::Result<()> {
    if fstatvfs(file)?.flags().contains(FsFlags::ST_RDONLY) { Err(Errno::EROFS) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_must_fail_are_told_apart_and_links_stay_inside() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("file"), "").unwrap();
        std::os::unix::fs::symlink(root.path(), root.path().join("out")).unwrap();
        let forecast = Forecast::new(std::fs::File::open(root.path()).unwrap().into());
        for (access, path, creates, expected) in [
            (Access::Read, "/file", false, Outcome::Ok),
            (Access::Read, "/../../file", false, Outcome::Ok),
            (Access::Read, "/out/file", false, Outcome::Failed),
            (Access::List, "/file", false, Outcome::Failed),
            (Access::Write, "/new", true, Outcome::Unknown),
            (Access::Write, "/new", false, Outcome::Failed),
            (Access::Write, "/missing/new", true, Outcome::Failed),
            (Access::Mkdir, "/file", true, Outcome::Failed),
            (Access::Delete, "/out", false, Outcome::Unknown),
        ] {
            let action = Action::File { access, path: path.into(), creates };
            assert_eq!(forecast.outcome(&action), expected, "{action:?}");
        }
    }
}
