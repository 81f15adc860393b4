//! Where a project's own file may have a report written.

use std::path::{Component, Path};

use anyhow::{Result, ensure};

/// How our Markdown reports start.
const HEADING: &str = "# Security audit of ";

/// `key` is `output` or `markdown`. The report may replace an earlier one, and no other file.
pub fn check(key: &str, path: &Path, project: &Path, baseline: Option<&Path>) -> Result<()> {
    let (shown, file) = (path.display(), project.join(path));
    ensure!(
        stays_inside(project, path),
        "`{key}` must be a file inside the project, and not a hidden or executable one; to write \
         {shown}, pass it with --{key}"
    );
    let Ok(existing) = file.canonicalize() else { return Ok(()) };
    let is_report = match key {
        "output" => mcp_assay_files::read_report(&file).is_ok(),
        _ => mcp_assay_files::read_text(&file)
            .is_ok_and(|text| text.starts_with(HEADING) && text.contains("mcp-assay")),
    };
    ensure!(
        is_report,
        "`{key}` would overwrite {shown}, which is no earlier report of mcp-assay; move that file, \
         or pass it with --{key}"
    );
    ensure!(
        baseline.and_then(|path| path.canonicalize().ok()) != Some(existing),
        "`{key}` would overwrite the baseline; to update {shown}, pass it with --{key}"
    );
    Ok(())
}

/// Whether writing `path` changes only an ordinary file of `project`, whatever links it holds.
/// Other programs run what they find in hidden files and folders, such as `.git`.
fn stays_inside(project: &Path, path: &Path) -> bool {
    let path = project.join(path);
    let existing = path.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
    let real = existing
        .and_then(|folder| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)));
    let inside = real.zip(project.canonicalize().ok()).is_some_and(|(real, project)| {
        let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
        real.strip_prefix(project).is_ok_and(|rest| !rest.components().any(is_hidden))
    });
    inside
        && !path.components().any(|part| part == Component::ParentDir)
        && !path.symlink_metadata().is_ok_and(|file| !file.is_file() || is_executable(&file))
}

#[cfg(unix)]
fn is_executable(file: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o111 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &std::fs::Metadata) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_report_goes_into_a_hidden_folder() {
        let project = tempfile::tempdir().unwrap();
        assert!(stays_inside(project.path(), Path::new("./out/report.md")));
        assert!(!stays_inside(project.path(), Path::new(".github/workflows/ci.yml")));
    }
}
