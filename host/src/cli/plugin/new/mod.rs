//! `plugin new`: a working plugin to start from, which needs nothing of this repository.

mod project;

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use mcp_assay_plugins::{is_reserved, is_valid_name};

use self::project::Project;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make; the plugin is named after it
    folder: PathBuf,

    /// `yaml` makes a rule pack, which needs no compiler
    #[arg(short, long, visible_alias = "lang", ignore_case = true, default_value = "rust")]
    language: Language,

    /// What it does; a generator and a judge together make a whole check
    #[arg(short, long = "world", value_delimiter = ',', ignore_case = true)]
    #[arg(value_name = "WORLD", default_value = "generator,judge")]
    worlds: Vec<World>,

    /// Start from a check of one file, which gets the tools' inputs and sinks from the probe kit
    #[arg(long, conflicts_with = "worlds")]
    check: bool,

    /// The first part of its check ids
    #[arg(long, value_name = "NAME", default_value = "example")]
    publisher: String,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "js")]
    Javascript,
    Yaml,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum World {
    Generator,
    Judge,
    Scanner,
    Reporter,
}

/// What the new project starts with.
#[derive(Clone, PartialEq)]
enum Shape {
    /// A file for each of these.
    Worlds(Vec<World>),
    /// A file for each check. The kit, or the helpers, are the generator and the judge.
    Checks,
}

impl Shape {
    fn worlds(&self) -> &[World] {
        match self {
            Self::Worlds(worlds) => worlds,
            Self::Checks => &[World::Generator, World::Judge],
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let folder = std::path::absolute(&args.folder).context("name the folder to make")?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    for (what, name) in [("plugin", &*name), ("publisher", &args.publisher)] {
        ensure!(
            is_valid_name(name),
            "`{name}` cannot name a {what}: use lower-case letters, digits and hyphens, as in my-check"
        );
    }
    ensure!(!is_reserved(&name), "`{name}` is a built-in plugin's name; choose another");
    let shown = args.folder.display();
    let is_free = !folder.exists() || fs::read_dir(&folder).is_ok_and(|mut it| it.next().is_none());
    ensure!(is_free, "{shown} exists already; name a new or empty folder");

    let mut worlds = args.worlds.clone();
    worlds.sort();
    worlds.dedup();
    let shape = if args.check { Shape::Checks } else { Shape::Worlds(worlds) };
    let project = Project::new(&name, &args.publisher, args.language, shape);
    for (path, content) in &project.files {
        mcp_assay_files::write_atomic(folder.join(path), content)?;
    }
    let mut lines = vec![format!("Made {shown}. To try it:")];
    lines.push(format!("  cd {}", shell_words::quote(&shown.to_string())));
    lines.extend(project.commands.iter().map(|command| format!("  {command}")));
    super::print_lines(&lines)
}
