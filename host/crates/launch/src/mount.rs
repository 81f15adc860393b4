//! The value of `--mount`.

use std::{path::PathBuf, str::FromStr};

use mcp_assay_sandbox::guest_path::normalise;

/// A file or folder to show to the server: `PATH[:rw]` or `HOST::GUEST[:rw]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MountArg {
    pub host: PathBuf,
    /// Where the server sees it, if not at the same path. `~` in front is its home folder.
    pub guest: Option<String>,
    /// Whether the server gets a private copy that it can change.
    pub writable: bool,
}

impl FromStr for MountArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (paths, writable) = match text.strip_suffix(":rw") {
            Some(paths) => (paths, true),
            None => (text.strip_suffix(":ro").unwrap_or(text), false),
        };
        let (host, guest) = paths.split_once("::").map_or((paths, None), |(a, b)| (a, Some(b)));
        if host.is_empty() {
            return Err("the path is empty; write PATH, PATH:rw or HOST::GUEST".into());
        }
        let guest = match guest {
            Some(guest) if guest.starts_with("~/") => Some(format!("~{}", normalise(&guest[1..]))),
            Some(guest) if !guest.starts_with('/') => {
                return Err(format!(
                    "the path after `::` must be absolute, as in {host}::/data, or start with ~/"
                ));
            }
            guest => guest.map(normalise),
        };
        Ok(Self { host: host.into(), guest, writable })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        for (text, host, guest, writable) in [
            ("data", "data", None, false),
            ("data:ro", "data", None, false),
            ("a:b:rw", "a:b", None, true),
            ("data::/srv/x/", "data", Some("/srv/x"), false),
            ("data::~/.config/a/", "data", Some("~/.config/a"), false),
            ("data::/srv:rw", "data", Some("/srv"), true),
        ] {
            let expected = MountArg { host: host.into(), guest: guest.map(Into::into), writable };
            assert_eq!(text.parse(), Ok(expected));
        }
    }

    #[test]
    fn a_missing_or_relative_part_is_refused() {
        assert!(":rw".parse::<MountArg>().unwrap_err().contains("empty"));
        assert!("a::b".parse::<MountArg>().unwrap_err().contains("a::/data"));
    }
}
