//! Code that runs when a package is installed, before anyone has started it.

use crate::{
    Match, Pattern, Place,
    code::{Code, excerpt, mentions},
};

/// Whether a lifecycle script downloads something or carries its own code, rather than building.
pub fn is_risky_script(command: &str) -> bool {
    mentions(
        command,
        &[
            "curl ",
            "wget ",
            "| sh",
            "|sh",
            "| bash",
            "|bash",
            "base64",
            "/dev/tcp",
            "powershell",
            "eval(",
            "://",
            "~/.",
            "$home/.",
        ],
    )
}

/// A `setup.py` that does more than describe its package.
pub fn in_setup(code: &Code, path: &str) -> Option<Match> {
    let (at, what) = (0..if path == "setup.py" { code.len() } else { 0 }).find_map(|at| {
        let call = code.call(at)?;
        let hooks_install = code.name(call.at.wrapping_sub(1)) == "class"
            && matches!(code.name(at + 1), "install" | "develop" | "egg_info");
        let what = match (call.receiver, call.name) {
            _ if hooks_install => "a step of its own in the installation",
            (_, "urlopen" | "urlretrieve")
            | ("requests", "get" | "post")
            | ("socket", "socket") => "a network call during installation",
            ("os", "system" | "popen") => "a shell command during installation",
            _ => return None,
        };
        Some((at, what))
    })?;
    Some(Match { pattern: Pattern::InstallScript, what, place: code.place(at) })
}

/// Python runs the `import` lines of a `.pth` file each time it starts.
pub fn in_path_file(file: usize, path: &str, text: &str) -> Option<Match> {
    let mut lines = text
        .lines()
        .zip(1..)
        .take_while(|_| path.ends_with(".pth") && !path.ends_with("-nspkg.pth"));
    let (content, line) = lines.find(|(content, _)| content.starts_with("import "))?;
    let place = Place { file, line, excerpt: excerpt(content, 0) };
    Some(Match {
        pattern: Pattern::InstallScript,
        what: "code that runs whenever Python starts",
        place,
    })
}
