//! A place in the repository for each finding and gap, since code scanning hides those without.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use mcp_assay_types::{Location, Report};
use walkdir::WalkDir;

const SOURCE_EXTENSIONS: [&str; 12] =
    ["ts", "mts", "js", "mjs", "cjs", "py", "go", "rs", "java", "kt", "cs", "rb"];
/// Folders that hold other people's code, build output or tests.
const SKIPPED_FOLDERS: [&str; 9] =
    ["node_modules", "site-packages", "venv", "vendor", "target", "dist", "build", "test", "tests"];
const PROJECT_FILES: [&str; 6] =
    [".mcp.json", "package.json", "pyproject.toml", "Cargo.toml", "go.mod", "README.md"];
const MAX_ENTRIES: usize = 5_000;
const MAX_SOURCE_BYTES: u64 = 512 * 1024;

/// By fingerprint: the finding's own place, else the line that names its tool, else the entry file.
pub fn in_repository(report: &Report) -> BTreeMap<String, Location> {
    let Some(repository) = Repository::around_here() else {
        return BTreeMap::new();
    };
    let target = &report.target;
    // The paths in a report on client configurations are those of the configurations.
    let root = target.root.as_deref().or((target.kind == "installed").then_some("."));
    let in_package = |file: &str| repository.name(&Path::new(root?).join(file));
    let entry = target.entry.as_deref().and_then(in_package);
    let sources = match &target.root {
        Some(root) if !report.findings.is_empty() => repository.sources(Path::new(root)),
        _ => Vec::new(),
    };
    let fallback = entry.or_else(|| repository.fallback_file(&target.given));

    let place = |fingerprint: &String, own: Option<&Location>, tool: Option<&String>| {
        let own = own.and_then(|at| Some(Location { file: in_package(&at.file)?, line: at.line }));
        let server = report.servers.iter().find(|it| it.fingerprints.contains(fingerprint));
        let config = || repository.name(Path::new(&server?.config));
        let place = own
            .or_else(|| definition(tool?, &sources, fallback.as_deref()))
            .or_else(|| Some(Location { file: config().or(fallback.clone())?, line: 1 }))?;
        Some((fingerprint.clone(), place))
    };
    let findings = report.findings.iter();
    let gaps = report.gaps.iter();
    findings
        .filter_map(|it| place(&it.fingerprint, it.location.as_ref(), it.tool.as_ref()))
        .chain(gaps.filter_map(|gap| place(&gap.fingerprint, None, gap.omission.tool.as_ref())))
        .collect()
}

/// The line that most looks like the tool's definition; the entry file wins a tie.
fn definition(tool: &str, sources: &[(String, String)], entry: Option<&str>) -> Option<Location> {
    let functions = ["def", "fn", "func", "function"].map(|word| format!("{word} {tool}("));
    let strings = ['"', '\'', '`'].map(|quote| format!("{quote}{tool}{quote}"));
    let rank = |line: &str| {
        let quoted = strings.iter().any(|text| line.contains(text));
        let lower = line.to_lowercase().replace(&tool.to_lowercase(), "");
        if quoted && (lower.contains("tool") || lower.contains("name")) {
            Some(0)
        } else if functions.iter().any(|text| line.contains(text)) {
            Some(1)
        } else {
            quoted.then_some(2)
        }
    };
    let candidates = sources.iter().flat_map(|(file, text)| {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(tool));
        lines.filter_map(move |(number, line)| {
            Some((rank(line)?, Some(file.as_str()) != entry, file, number))
        })
    });
    candidates.min().map(|(.., file, line)| Location { file: file.clone(), line })
}

struct Repository {
    root: PathBuf,
}

impl Repository {
    /// The checkout that holds the current folder, or else that folder.
    fn around_here() -> Option<Self> {
        let here = std::env::current_dir().ok()?.canonicalize().ok()?;
        let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
        Some(Self { root: root.into() })
    }

    /// The path from the repository's root, if it leads to a file that is the repository's own.
    fn name(&self, path: &Path) -> Option<String> {
        let real = path.canonicalize().ok().filter(|real| real.is_file())?;
        let parts: Option<Vec<_>> =
            real.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_str()).collect();
        let installed = |part: &&str| matches!(*part, "node_modules" | "site-packages");
        parts.filter(|parts| !parts.iter().any(installed)).map(|parts| parts.join("/"))
    }

    /// A file to stand for a server whose code is not in the repository.
    fn fallback_file(&self, command: &[String]) -> Option<String> {
        let named = command.iter().map(PathBuf::from);
        let usual = [Path::new("."), &self.root]
            .into_iter()
            .flat_map(|folder| PROJECT_FILES.map(|file| folder.join(file)));
        let any = WalkDir::new(&self.root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
            .take(MAX_ENTRIES)
            .filter_map(|entry| Some(entry.ok()?.into_path()));
        named.chain(usual).chain(any).find_map(|path| self.name(&path))
    }

    /// The name and text of each source file under `folder`.
    fn sources(&self, folder: &Path) -> Vec<(String, String)> {
        let wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let skipped = name.starts_with('.') || SKIPPED_FOLDERS.contains(&&*name);
            entry.depth() == 0 || !(skipped || name.contains(".test.") || name.starts_with("test_"))
        };
        let is_source = |path: &Path| {
            path.extension().is_some_and(|own| SOURCE_EXTENSIONS.iter().any(|known| own == *known))
        };
        WalkDir::new(Path::new(".").join(folder))
            .sort_by_file_name()
            .into_iter()
            .filter_entry(wanted)
            .take(MAX_ENTRIES)
            .filter_map(Result::ok)
            .filter(|entry| is_source(entry.path()))
            .filter(|entry| entry.metadata().is_ok_and(|meta| meta.len() <= MAX_SOURCE_BYTES))
            .filter_map(|entry| {
                Some((self.name(entry.path())?, mcp_assay_files::read_text(entry.path()).ok()?))
            })
            .collect()
    }
}
