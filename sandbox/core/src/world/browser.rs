//! Puts the host's Chromium wherever a program looks for a browser.
//!
//! Each such place gets a script that starts the one real browser with the flags that it needs here.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{World, script, tree::Tree};
use crate::{
    Mount, Persona,
    guest_path::{is_system, join, normalise, within},
};

/// The browsers themselves, and not the scripts that distributions put in front of them.
const INSTALLED: [&str; 7] = [
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium/chromium",
    "/usr/lib/chromium-browser/chromium-browser",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/opt/google/chrome/chrome",
    "/opt/microsoft/msedge/msedge",
    "/opt/brave.com/brave/brave",
];
/// Below the user's home: Playwright's and Puppeteer's downloads, each in `VERSION/PLATFORM/chrome`.
const DOWNLOADS: [&str; 2] = [".cache/ms-playwright", ".cache/puppeteer/chrome"];
const COMMANDS: &str = "chromium chromium-browser google-chrome google-chrome-stable chrome \
    chrome-headless-shell headless_shell msedge microsoft-edge";
/// Laid from the start, since a program may look only once. `/usr/bin/google-chrome` leads here.
const USUAL_PLACES: [&str; 2] = ["/opt/google/chrome/chrome", "/opt/google/chrome/google-chrome"];
const MAX_PLACES: usize = 16;
/// Otherwise the font cache would be written outside the browser's home.
const FONTS: &str = "<fontconfig><dir>/usr/share/fonts</dir><cachedir prefix=\"xdg\">fonts</cachedir>\
    <include ignore_missing=\"yes\">/etc/fonts/conf.d</include></fontconfig>\n";

pub(super) struct Browser {
    /// The real browser, as the program sees it.
    program: String,
    script: String,
    /// The browser's home, and where the script keeps its files.
    folder: String,
    pub mounts: Vec<Mount>,
}

impl Browser {
    /// `None` if the host has none. `authority` is the digest of the key that it is to trust.
    pub fn find(persona: Persona, authority: &str, scratch: &Path) -> io::Result<Option<Self>> {
        let mut candidates = INSTALLED.map(PathBuf::from).into_iter().chain(downloaded());
        let Some(real) = candidates.find(|path| path.is_file()) else { return Ok(None) };
        let (Some(folder), Some(name)) = (real.parent(), real.file_name()) else { return Ok(None) };
        let (mut program, mut mounts) = (real.to_string_lossy().into_owned(), Vec::new());
        if !is_system(&program) {
            let shown_at = persona.own("chromium");
            program = join(&shown_at, &name.to_string_lossy());
            mounts.push(Mount { host: folder.into(), guest: shown_at, writable: false });
        }
        let script = script::disguise(include_str!("browser.sh"), persona)
            .replace("@PROGRAM@", &program)
            .replace("@AUTHORITY@", authority);

        // The system's folders are read-only, so its own commands are covered.
        let cover = Tree::new(scratch.join(persona.word("browser")))?;
        cover.write_program("/chrome", &script)?;
        for command in COMMANDS.split_whitespace() {
            let Ok(path) = Path::new("/usr/bin").join(command).canonicalize() else { continue };
            let guest = path.to_string_lossy().into_owned();
            if is_system(&guest) && path.is_file() && !is_same_file(&path, &real) {
                mounts.push(Mount { host: cover.host_path("/chrome"), guest, writable: false });
            }
        }
        Ok(Some(Self { program, script, folder: persona.own("browser"), mounts }))
    }

    /// `places` are those that [`Browser::add`] has added.
    pub fn lay(&self, tree: &Tree, places: &[String]) -> io::Result<()> {
        tree.write(&join(&self.folder, "fonts.conf"), FONTS.as_bytes())?;
        for place in USUAL_PLACES.into_iter().chain(places.iter().map(String::as_str)) {
            // A share may have taken the place.
            tree.write_program(place, &self.script).ok();
        }
        Ok(())
    }

    /// Adds the browser at `path`, where the program missed one.
    pub fn add(&self, tree: &Tree, places: &mut Vec<String>, path: &str) -> bool {
        let added = places.len() < MAX_PLACES && tree.write_program(path, &self.script).is_ok();
        places.extend(added.then(|| path.to_owned()));
        added
    }
}

/// Whether `path` is where a browser's program would be. A profile's folder may be called `chrome` too.
pub(super) fn is_place(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let (name, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let holds_programs =
        folder.contains("-linux") || path.starts_with("/opt/") && path.matches('/').count() == 4;
    COMMANDS.split_whitespace().any(|command| command == name) && holds_programs
}

fn downloaded() -> impl Iterator<Item = PathBuf> {
    let below = |folder: PathBuf| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths.into_iter().rev()
    };
    let caches =
        std::env::home_dir().into_iter().flat_map(|home| DOWNLOADS.map(|at| home.join(at)));
    caches.flat_map(below).flat_map(below).map(|folder| folder.join("chrome"))
}

fn is_same_file(canonical: &Path, other: &Path) -> bool {
    other.canonicalize().is_ok_and(|other| other == canonical)
}

impl World {
    /// If `program` is the real browser: the folders that hold nothing but its own state.
    pub fn browser_folders(&self, program: &str, args: &[String]) -> Option<Vec<String>> {
        let browser = self.browser.as_ref().filter(|browser| browser.program == program)?;
        let profile = args.iter().rev().find_map(|arg| arg.strip_prefix("--user-data-dir="));
        let is_scratch = |profile: &String| {
            let touches = |other: &str| within(other, profile) || within(profile, other);
            ["/tmp/".into(), join(&self.persona().home(), ".cache/")]
                .iter()
                .any(|at| profile.starts_with(at))
                && !self.is_outside(profile)
                && !self.spec.shares.iter().any(|share| touches(&share.guest))
        };
        Some(
            profile
                .map(normalise)
                .filter(is_scratch)
                .into_iter()
                .chain([browser.folder.clone()])
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_goes_only_where_a_program_would_be() {
        for (path, expected) in [
            ("/home/user/.cache/ms-playwright/chromium-1200/chrome-linux64/chrome", true),
            ("/home/user/.cache/x/chrome-headless-shell-linux64/chrome-headless-shell", true),
            ("/opt/microsoft/msedge/msedge", true),
            ("/opt/assay/bin/google-chrome", true),
            ("/opt/google/chrome", false),
            ("/home/user/.cache/puppeteer/chrome", false),
            ("/home/user/.config/chromium", false),
            ("/home/user/.cache/ms-playwright/firefox-1/firefox-linux/firefox", false),
        ] {
            assert_eq!(is_place(path), expected, "{path}");
        }
    }
}
