//! Entries that start a Wasm runtime, which stand for the servers that it loads.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{
    config::short_path,
    entry::{Entry, Launch},
    options::ensure_inside,
};

/// A server that a runtime loads.
struct Hosted {
    /// Tells it from the runtime's other servers.
    name: Option<String>,
    source: String,
    policy: Option<PathBuf>,
}

/// One entry for each server of a runtime. Any other entry stays as it is.
pub fn expand(mut entry: Entry) -> Vec<Entry> {
    let Launch::Command { words, cwd, env } = entry.launch.clone() else { return vec![entry] };
    // A project's own program, or one on its own `PATH`, is no runtime, whatever it is called.
    let is_strangers = entry.is_in_project() || entry.file.plugin.is_some();
    if is_strangers && (words[0].contains(['/', '\\']) || env.iter().any(|it| it.name == "PATH")) {
        return vec![entry];
    }
    let place = |flags: &[&str]| -> Result<Option<PathBuf>> {
        let path = value(&words, flags).map(|path| cwd.join(path));
        if let (Some(path), Some(project), true) =
            (&path, &entry.file.project, entry.is_in_project())
        {
            ensure_inside(&project.canonicalize()?, path, flags[0])?;
        }
        Ok(path)
    };
    let program = words[0].rsplit(['/', '\\']).next().map(|name| name.trim_end_matches(".exe"));
    let hosted = match (program, words.get(1).map(String::as_str)) {
        (Some("hyper-mcp"), _) => place(&["--config-file", "-c"]).and_then(of_hyper_mcp),
        (Some("wassette"), Some("run" | "serve")) => {
            place(&["--component-dir", "--plugin-dir"]).and_then(of_wassette)
        }
        (Some("spin"), Some("up")) => Ok(vec![of_spin(&words, &cwd)]),
        _ => return vec![entry],
    };
    let as_entry = |Hosted { name, source, policy }| {
        let launch = match source.contains("://") && !mcp_assay_oci::Reference::is_meant(&source) {
            true => {
                Launch::Unsupported("Its plugin is at a URL; download it, and audit it with `run`.")
            }
            false => Launch::Command { words: vec![source], cwd: cwd.clone(), env: env.clone() },
        };
        let name = name.map_or(entry.name.clone(), |name| format!("{}-{name}", entry.name));
        Entry { name, launch, policy, ..entry.clone() }
    };
    match hosted {
        Ok(hosted) if !hosted.is_empty() => return hosted.into_iter().map(as_entry).collect(),
        Ok(_) => entry.launch = Launch::Unsupported("Its runtime has no server to load."),
        Err(error) => entry.launch = Launch::Broken(format!("{error:#}")),
    }
    vec![entry]
}

/// The value of the first of `flags` that the command has.
fn value<'a>(words: &'a [String], flags: &[&str]) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(at, word)| match word.split_once('=') {
        Some((flag, value)) => flags.contains(&flag).then_some(value),
        None => words.get(at + 1).filter(|_| flags.contains(&&**word)).map(String::as_str),
    })
}

fn of_hyper_mcp(config: Option<PathBuf>) -> Result<Vec<Hosted>> {
    let usual = || Some(dirs::config_dir()?.join("hyper-mcp/config.json"));
    let config =
        config.or_else(usual).context("there is no home folder with hyper-mcp's configuration")?;
    let text = mcp_assay_files::read_text(&config)?;
    let plugins = mcp_assay_policy::hyper_mcp::plugins(&text, &short_path(&config))?;
    let hosted = |(name, source)| Hosted { name: Some(name), source, policy: Some(config.clone()) };
    Ok(plugins.into_iter().map(hosted).collect())
}

/// Each component lies in one folder, beside its policy.
fn of_wassette(folder: Option<PathBuf>) -> Result<Vec<Hosted>> {
    let usual = || {
        let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
        let data = data.or(if cfg!(windows) {
            dirs::data_dir()
        } else {
            dirs::home_dir().map(|it| it.join(".local/share"))
        });
        Some(data?.join("wassette/components"))
    };
    let folder =
        folder.or_else(usual).context("there is no home folder with Wassette's components")?;
    let mut files =
        Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
    files.retain(|file| file.extension().is_some_and(|ending| ending == "wasm"));
    files.sort();
    let hosted = |file: PathBuf| Hosted {
        name: file.file_stem().map(|name| name.to_string_lossy().into()),
        policy: Some(file.with_extension("policy.yaml")).filter(|policy| policy.is_file()),
        source: file.display().to_string(),
    };
    Ok(files.into_iter().map(hosted).collect())
}

fn of_spin(words: &[String], cwd: &Path) -> Hosted {
    let from =
        value(words, &["--from", "-f", "--from-file", "--file", "--from-registry"]).unwrap_or(".");
    let source = match cwd.join(from) {
        folder if folder.is_dir() => folder.join("spin.toml").display().to_string(),
        file if file.exists() || !from.contains(':') => from.into(),
        _ => format!("oci://{from}"),
    };
    Hosted { name: None, source, policy: None }
}
