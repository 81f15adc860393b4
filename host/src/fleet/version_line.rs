//! The `#version N` line with which a fleet's plain-text files may start.

use std::path::Path;

use anyhow::{Result, bail};

/// A file without that line is of the first version.
pub fn check(text: &str, path: &Path, known: u32) -> Result<()> {
    let first = text.trim_start().lines().next().unwrap_or_default().to_lowercase();
    let stated = first.strip_prefix("#version").filter(|it| !it.starts_with(char::is_alphabetic));
    let Some(stated) = stated else { return Ok(()) };
    match stated.split('#').next().unwrap_or_default().trim().parse::<u32>() {
        Ok(version) if version > known => {
            bail!("{} has format version {version}; upgrade mcp-assay to read it", path.display())
        }
        Ok(1..) => Ok(()),
        _ => bail!("{}: its first line must read like `#version {known}`", path.display()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_is_not_understood_is_refused() {
        let check = |text| check(text, Path::new("list"), 1).map_err(|error| error.to_string());
        for text in ["", "#version 1", "\n#Version  1 # why\na", "#versions vary", "a\n#version 2"]
        {
            assert_eq!(check(text), Ok(()), "{text}");
        }
        assert!(check("#version 2 # why").unwrap_err().contains("upgrade"));
        for text in ["#version", "#version 0", "#version 2.0", "#version: 2", "#version two"] {
            assert!(check(text).unwrap_err().contains("`#version 1`"), "{text}");
        }
    }
}
