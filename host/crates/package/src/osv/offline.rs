//! A copy of the OSV database: its `all.zip` files, or the records in them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::Context;
use walkdir::WalkDir;

use super::{Found, record::Record};
use crate::{
    dependencies::Dependency,
    tree::{MAX_FILE, read_bounded},
};

pub fn search(paths: &[PathBuf], dependencies: &[Dependency]) -> Found {
    let mut search = Search::default();
    for dependency in dependencies {
        search.wanted.entry(&dependency.name).or_default().push(dependency);
    }
    for entry in paths.iter().flat_map(|path| WalkDir::new(path).follow_links(true)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                if let Err(error) = search.file(entry.path(), entry.depth() == 0) {
                    search.broken.push(format!("{} ({error:#})", entry.path().display()));
                }
            }
            Ok(_) => {}
            Err(error) => search.broken.push(error.to_string()),
        }
    }

    let Search { mut found, broken, ecosystems, .. } = search;
    let needed: BTreeSet<&str> = dependencies.iter().map(|d| d.ecosystem.as_str()).collect();
    let missing: Vec<&str> =
        needed.into_iter().filter(|name| !ecosystems.contains(*name)).collect();
    if let Some(first) = broken.first() {
        let count = broken.len();
        found.failures.push(format!(
            "{count} of the files in the OSV database could not be read, such as {first}. Download it again."
        ));
    } else if !missing.is_empty() {
        let missing = missing.join(" or ");
        found.failures.push(format!(
            "The OSV database has no records for {missing}. Add that ecosystem's all.zip with another --osv-db."
        ));
    }
    found
}

#[derive(Default)]
struct Search<'a> {
    wanted: BTreeMap<&'a str, Vec<&'a Dependency>>,
    /// Those that the copy has any record for.
    ecosystems: BTreeSet<String>,
    broken: Vec<String>,
    found: Found,
}

impl Search<'_> {
    /// A file that the user named is taken for a zip file unless it says that it is JSON.
    fn file(&mut self, path: &Path, named: bool) -> anyhow::Result<()> {
        let extension = path.extension().unwrap_or_default();
        if extension == "json" {
            return self.record(File::open(path)?);
        }
        if extension == "zip" || named {
            let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
            for index in 0..archive.len() {
                let member = archive.by_index(index)?;
                let name = member.name()?.into_owned();
                if name.ends_with(".json")
                    && let Err(error) = self.record(member)
                {
                    self.broken.push(format!("{name} ({error:#})"));
                }
            }
        }
        Ok(())
    }

    fn record(&mut self, content: impl Read) -> anyhow::Result<()> {
        let bytes = read_bounded(content, MAX_FILE)?.context("too large for a record")?;
        let record: Record = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)?;
        for (ecosystem, name) in record.packages() {
            if !self.ecosystems.contains(ecosystem) {
                self.ecosystems.insert(ecosystem.to_owned());
            }
            let candidates = self.wanted.get(name.as_str()).into_iter().flatten();
            let affected = candidates.filter(|d| record.withdrawn.is_none() && record.affects(d));
            self.found.advisories.extend(affected.map(|dependency| record.advisory(dependency)));
        }
        Ok(())
    }
}
