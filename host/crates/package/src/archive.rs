//! Reads zip and tar archives into memory. Nothing is unpacked to disk.

use std::{
    cell::Cell,
    collections::BTreeMap,
    io::{self, BufReader, Read, Seek},
};

use anyhow::{Context, bail, ensure};
use flate2::bufread::MultiGzDecoder;

use crate::tree::{Aside, Content, MAX_ENTRIES, MAX_FILE, Part, Skip, Tree, part_of, read_bounded};

/// The most that an archive may unpack to.
const MAX_UNPACKED: u64 = 1 << 30;
/// The most of that to keep in memory.
const MAX_KEPT: u64 = 256 << 20;
/// The most that a tar archive may spend on one member's headers, which its reader holds whole.
const MAX_HEADERS: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub enum Format {
    Zip,
    Tar,
    TarGz,
}

impl Format {
    /// By the first 512 bytes of the file: names lie.
    pub fn sniff(head: &[u8]) -> Option<Self> {
        match head {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [0x1f, 0x8b, ..] => Some(Self::TarGz),
            _ if head.get(257..262) == Some(b"ustar") => Some(Self::Tar),
            _ => None,
        }
    }
}

pub fn read(file: impl Read + Seek, format: Format) -> anyhow::Result<Tree> {
    let file = BufReader::new(file);
    let mut members = Members::default();
    match format {
        Format::Zip => read_zip(file, &mut members)?,
        Format::Tar => read_tar(file, &mut members)?,
        Format::TarGz => read_tar(MultiGzDecoder::new(file), &mut members)?,
    }
    Ok(members.into_tree())
}

fn read_zip(file: impl Read + Seek, members: &mut Members) -> anyhow::Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    ensure!(!archive.has_duplicate_names(), "two members have the same name");
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let (name, size) = (member.name()?.into_owned(), member.size());
        if member.is_symlink() {
            let target = read_bounded(&mut member, 4096)?.unwrap_or_default();
            members.link(&name, &String::from_utf8_lossy(&target))?;
        } else if member.is_dir() {
            members.admit(&name, 0)?;
        } else {
            members.file(&name, size, &mut member)?;
        }
    }
    Ok(())
}

fn read_tar(reader: impl Read, members: &mut Members) -> anyhow::Result<()> {
    let allowance = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(Rationed { reader, allowance: &allowance });
    for member in archive.entries()? {
        let mut member = member?;
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let (kind, size) = (member.header().entry_type(), member.size());
        allowance.set(size.saturating_add(MAX_HEADERS));
        if kind.is_symlink() {
            let target = member.link_name_bytes().unwrap_or_default();
            members.link(&name, &String::from_utf8_lossy(&target))?;
        } else if kind.is_hard_link() {
            // Its target is named from the archive's root.
            let target = member.link_name_bytes().unwrap_or_default();
            let depth = confined(&name).unwrap_or_default().matches('/').count();
            members.link(&name, &("../".repeat(depth) + &String::from_utf8_lossy(&target)))?;
        } else if kind.is_dir() || kind.is_pax_global_extensions() {
            members.admit(&name, size)?;
        } else {
            // Installers unpack a member of a kind that they do not know as a file.
            members.file(&name, size, &mut member)?;
        }
        io::copy(&mut member, &mut io::sink())?;
        allowance.set(MAX_HEADERS);
    }
    Ok(())
}

/// A reader that fails once it has used up its allowance.
struct Rationed<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a member's header is too large"))?);
        Ok(count)
    }
}

#[derive(Default)]
pub struct Members {
    files: Vec<(String, Content)>,
    aside: BTreeMap<String, Aside>,
    links: Vec<(String, String)>,
    stray_links: Vec<String>,
    count: usize,
    unpacked: u64,
    kept: u64,
}

impl Members {
    /// Counts a member against the limits, and gives its clean path.
    pub fn admit(&mut self, name: &str, size: u64) -> anyhow::Result<String> {
        self.count += 1;
        self.unpacked = self.unpacked.saturating_add(size).saturating_add(name.len() as u64);
        self.kept += name.len() as u64;
        ensure!(self.count <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} members");
        ensure!(self.unpacked <= MAX_UNPACKED, "it unpacks to more than {} GB", MAX_UNPACKED >> 30);
        ensure!(self.kept <= MAX_KEPT, "its own files unpack to more than {} MB", MAX_KEPT >> 20);
        confined(name).with_context(|| format!("the member {name:?} would land outside its folder"))
    }

    fn file(&mut self, name: &str, size: u64, content: impl Read) -> anyhow::Result<()> {
        let path = self.admit(name, size)?;
        if let Part::Aside(folder, why) = part_of(&path) {
            self.aside.insert(folder.to_owned(), why);
            return Ok(());
        }
        let content = if size > MAX_FILE {
            Content::TooLarge(size)
        } else if let Some(bytes) = read_bounded(content, size)? {
            self.kept += size;
            Content::Memory(bytes)
        } else {
            bail!("the member {name:?} is larger than its header says");
        };
        self.files.push((path, content));
        Ok(())
    }

    fn link(&mut self, name: &str, target: &str) -> anyhow::Result<()> {
        let path = self.admit(name, 0)?;
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let inside = confined(&format!("{folder}/{target}")).filter(|_| !target.starts_with('/'));
        let harmless = inside
            .filter(|to| !to.is_empty() && !format!("{path}/").starts_with(&format!("{to}/")));
        match harmless {
            _ if part_of(&path) != Part::Own => {}
            Some(target) => {
                self.kept += target.len() as u64;
                self.links.push((path, target));
            }
            None => self.stray_links.push(path),
        }
        Ok(())
    }

    /// Drops the one folder that npm and sdist archives wrap everything in.
    fn into_tree(self) -> Tree {
        let wrapper = (self.files.first())
            .and_then(|(path, _)| path.split_inclusive('/').next())
            .filter(|top| top.ends_with('/') && *top != "node_modules/")
            .filter(|top| self.files.iter().all(|(path, _)| path.starts_with(top)))
            .unwrap_or_default()
            .to_owned();
        let unwrapped = |path: &str| path.strip_prefix(&wrapper).unwrap_or(path).to_owned();
        let mut tree = Tree::default();
        for (path, content) in self.files {
            tree.add(unwrapped(&path), content);
        }
        for (path, why) in self.aside {
            tree.set_aside(&unwrapped(&path), why);
        }
        tree.links.extend(self.links.iter().map(|(path, to)| (unwrapped(path), unwrapped(to))));
        for path in self.stray_links {
            tree.skip(Skip::Link, unwrapped(&path));
        }
        tree
    }
}

/// `name` with `.` and `..` resolved, unless it is absolute or climbs out.
fn confined(name: &str) -> Option<String> {
    let has_drive = matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if name.starts_with(['/', '\\']) || has_drive {
        return None;
    }
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_escape_are_rejected() {
        for name in ["../a", "a/../../b", "/etc/a", "\\a", "C:\\a", "a\\..\\..\\b"] {
            assert_eq!(confined(name), None, "{name}");
        }
        assert_eq!(confined("./a//b/../c").as_deref(), Some("a/c"));
    }
}
