//! The installed package whose command is the server.

use super::site_of;
use crate::{
    PackageInfo, command,
    fetch::{Folder, Record},
    layout::Layout,
    local::python::{self, Distribution},
    paths,
};

pub struct Tool<'a> {
    folder: &'a Folder,
    /// With the version that the index gave.
    pub installed: Distribution,
    pub digest: Option<String>,
    /// Its `RECORD`.
    files: String,
}

impl<'a> Tool<'a> {
    pub fn find(folder: &'a Folder, record: Record) -> Option<Self> {
        let mut all = python::distributions(&site_of(folder)?).into_iter();
        let mut installed = all.find(|found| Some(&found.name) == record.name.as_ref())?;
        installed.version = record.version.unwrap_or(installed.version);
        let files = folder.find(installed.folder.join("RECORD")).and_then(|it| paths::read(&it));
        Some(Self { folder, installed, digest: record.digest, files: files.unwrap_or_default() })
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.lines().filter_map(|line| line.split(',').next())
    }

    pub fn commands(&self) -> Vec<&str> {
        let in_bin = self.paths().filter_map(|path| path.strip_prefix("../../../bin/"));
        in_bin.filter(|name| !name.contains('/')).collect()
    }

    /// Whether the command is its own, or runs a `module` of its own.
    pub fn runs(&self, command: &str, module: Option<&str>) -> bool {
        self.commands().contains(&command)
            || self.entry(module).is_some_and(|entry| self.paths().any(|path| path == entry))
    }

    fn entry(&self, module: Option<&str>) -> Option<String> {
        python::module_file(self.installed.folder.parent()?, module?)
    }

    /// Makes it the package that is scanned and reported.
    pub fn describe(
        &self,
        layout: &mut Layout,
        module: Option<String>,
        pinned: Option<Vec<String>>,
    ) {
        let (folder, entry) = (self.folder, self.entry(module.as_deref()));
        layout.code.own.extend(folder.find(self.installed.folder.join("RECORD")));
        let top = entry.as_ref().and_then(|entry| entry.split_once('/'));
        if let Some(top) =
            top.and_then(|(top, _)| folder.find(self.installed.folder.with_file_name(top)))
        {
            layout.show_code(&top, &folder.inside(&top));
        }
        layout.launch.package = Some(PackageInfo {
            digest: self.digest.clone(),
            pinned_command: pinned.as_deref().map(command::join),
            ..self.installed.describe(entry)
        });
    }
}
