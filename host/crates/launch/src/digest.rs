//! A digest of local code, by which a rerun tells whether the code has changed.

use std::{
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::SystemTime,
};

use sha2::{Digest, Sha256};

use crate::{Launch, layout::holds_dependencies, paths};

const MAX_ENTRIES: usize = 500_000;
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_READ_BYTES: u64 = 512 << 20;
/// The kinds of file that mcp-assay writes. No code has these endings.
const OUTPUT_ENDINGS: [&str; 10] =
    ["json", "jsonl", "sarif", "md", "html", "txt", "log", "svg", "yml", "yaml"];
/// Each of our outputs holds all the texts of one of these.
const OUTPUT_MARKS: [&[&str]; 11] = [
    &["\"schema_version\"", "\"auditor_version\""],
    &["\"automationDetails\"", "\"mcp-assay/"],
    &["\"bomFormat\"", "\"mcp-assay:risk\""],
    &["mcp-assay security audit"],
    &["Auditor", "mcp-assay ", ", seed "],
    &["{\"format\":\"mcp-assay-recording\""],
    &["{\"format\":\"mcp-assay-index\""],
    &["href=\"mcp-assay.css\""],
    &["aria-label=\"mcp-assay: "],
    &["format", "mcp-assay-approvals"],
    &["mcp-assay profile", "\"network\""],
];
const SITE_FILES: [&str; 3] = ["mcp-assay.js", "mcp-assay-page.js", "mcp-assay.css"];

/// The code that a launch shows.
#[derive(Default)]
pub struct Code {
    /// The server's own files and folders, which count by their content.
    pub own: Vec<PathBuf>,
    /// Installed dependencies, which count by their sizes and dates.
    pub installed: Vec<PathBuf>,
    /// Whether a script wrote the command, so that a package's digest does not say it all.
    pub is_wrapped: bool,
}

struct Hasher {
    state: Sha256,
    entries: usize,
    bytes: u64,
    /// The cache, and the files that our own output is going to.
    passed_over: Vec<PathBuf>,
}

/// `None` if nothing of this machine's is run. `image` is the digest of the container's image.
pub fn of_launch(launch: &Launch, code: &Code, image: Option<&str>) -> Option<String> {
    let mut hasher = Hasher::new();
    hasher.add(image.unwrap_or_default());
    let (mut own, mut installed) = (code.own.clone(), code.installed.clone());
    match &launch.package {
        Some(package) => {
            let entry = package.entry.as_deref();
            hasher.add(entry.unwrap_or(paths::name(&package.root)));
            own.extend(entry.map(|entry| package.root.join(entry)));
            // A fetched environment is made anew now and then, so only its versions count.
            let listed = package.dependency_dirs.iter().flat_map(|folder| paths::list(folder));
            for path in listed.filter(|path| paths::has_extension(path, &["dist-info"])) {
                hasher.add(paths::name(&path));
            }
        }
        // Any of the files that the command names may be its code.
        None => {
            let granted = launch.world.shares.iter().filter(|share| share.granted);
            own.extend(granted.map(|share| share.host.clone()));
            launch.program.argv.iter().for_each(|word| hasher.add(word));
        }
    }
    if own.is_empty() && launch.world.image {
        return None;
    }
    for (roots, by_content) in [(&mut own, true), (&mut installed, false)] {
        roots.iter_mut().for_each(|root| *root = paths::real(root));
        roots.sort();
        roots.dedup();
        roots.iter().for_each(|root| hasher.add_tree(root, by_content));
    }
    Some(format!("local:{}", hasher.finish()))
}

pub fn of_content(path: &Path) -> String {
    let mut hasher = Hasher::new();
    hasher.add_tree(path, true);
    hasher.finish()
}

pub fn of_metadata(path: &Path) -> String {
    let mut hasher = Hasher::new();
    hasher.add_tree(path, false);
    hasher.finish()
}

impl Hasher {
    fn new() -> Self {
        let streams = ["/dev/stdout", "/dev/stderr"].map(PathBuf::from);
        let passed_over = mcp_assay_files::cache_dir().into_iter().chain(streams);
        let passed_over = passed_over.map(|path| paths::real(&path)).collect();
        Self { state: Sha256::new(), entries: 0, bytes: 0, passed_over }
    }

    fn add(&mut self, part: impl AsRef<[u8]>) {
        self.state.update((part.as_ref().len() as u64).to_le_bytes());
        self.state.update(part);
    }

    /// Links are not followed, as they bring nothing into the sandbox.
    fn add_tree(&mut self, root: &Path, by_content: bool) {
        let mut walk = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next().filter(|_| self.entries <= MAX_ENTRIES) {
            self.entries += 1;
            // What we cannot read, the server cannot either.
            let Ok(entry) = entry else { continue };
            let (path, is_root) = (entry.path(), entry.depth() == 0);
            let is_ours = !is_root && self.passed_over.iter().any(|it| it == path);
            if !entry.file_type().is_dir() {
                let name = path.strip_prefix(root).unwrap_or(path);
                if let Some(file) = path.symlink_metadata().ok().filter(|_| !is_ours) {
                    self.add_file(path, name, &file, by_content);
                }
            } else if is_ours || paths::name(path) == ".git" {
                walk.skip_current_dir();
            } else if !by_content && paths::name(path) == "__pycache__" {
                // Any use of a shared environment writes there.
                walk.skip_current_dir();
            } else if by_content && !is_root && holds_dependencies(path, true) {
                walk.skip_current_dir();
                self.add(paths::name(path));
                self.add_tree(path, false);
            }
        }
    }

    fn add_file(&mut self, path: &Path, name: &Path, file: &Metadata, by_content: bool) {
        let fits = file.len() <= MAX_FILE_BYTES && self.bytes <= MAX_READ_BYTES;
        let state = if file.is_symlink() {
            format!("link {:?}", fs::read_link(path).ok()).into_bytes()
        } else if let Some(Ok(content)) =
            (by_content && fits && file.is_file()).then(|| fs::read(path))
        {
            // A file that was named by itself is code, whatever it looks like.
            if !name.as_os_str().is_empty() && is_output(path, &content) {
                return;
            }
            self.bytes += file.len();
            content
        } else {
            // Archives and npm set the date of modification, but nothing sets that of a change.
            #[cfg(unix)]
            let changed = {
                use std::os::unix::fs::MetadataExt;
                (file.ctime(), file.ctime_nsec())
            };
            #[cfg(not(unix))]
            let changed = file.created().ok();
            format!("{:?}", (file.len(), file.modified().ok(), changed)).into_bytes()
        };
        self.add(name.as_os_str().as_encoded_bytes());
        self.add(state);
    }

    fn finish(mut self) -> String {
        // Code that was not seen whole never passes for unchanged.
        if self.entries > MAX_ENTRIES {
            self.add(format!("{:?}", SystemTime::now()));
        }
        hex::encode(self.state.finalize())
    }
}

/// Whether mcp-assay wrote the file: a report, a recording, a draft, approvals or a fleet's site.
pub fn is_output(path: &Path, content: &[u8]) -> bool {
    let has_mark = |content: &[u8]| {
        let text = String::from_utf8_lossy(content);
        OUTPUT_MARKS.iter().any(|marks| marks.iter().all(|mark| text.contains(mark)))
    };
    if SITE_FILES.contains(&paths::name(path)) {
        let index = paths::head(&path.with_file_name("index.json"), 100);
        return index.is_some_and(|index| has_mark(index.as_bytes()));
    }
    let is_draft =
        paths::name(path).starts_with(".mcp-assay-") && paths::has_extension(path, &["tmp"]);
    is_draft || paths::has_extension(path, &OUTPUT_ENDINGS) && has_mark(content)
}
