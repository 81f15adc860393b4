//! The tar archives that carry files to a daemon and back.

use std::{
    fs::{self, File, Metadata},
    io::{self, Seek},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use mcp_assay_sandbox::{HAS_LINKS, Mount, guest_path, remove_tree};
use tar::{Builder, EntryType, Header};
use walkdir::WalkDir;

use super::layout::NOBODY;

/// Where the host has no links, one from a container is kept as a file with this ending. The file
/// holds the link's text, and becomes a link again on its way back.
const STORED_LINK: &str = ".assay-link";
const MAX_LINK_BYTES: u64 = 4096;

pub fn of_links(links: impl Iterator<Item = (&'static str, PathBuf)>) -> io::Result<Vec<u8>> {
    let mut archive = Builder::new(Vec::new());
    archive.append_data(&mut header(EntryType::Directory, 0o755, 0), "usr", io::empty())?;
    for (path, to) in links {
        archive.append_link(&mut header(EntryType::Symlink, 0o777, 0), &path[1..], to)?;
    }
    archive.into_inner()
}

/// Packs `mount`, to be unpacked at `volume`. Leaves out the paths in `others`.
pub fn pack(mount: &Mount, volume: &str, others: &[String], scratch: &Path) -> io::Result<File> {
    let mut archive = Builder::new(io::BufWriter::new(tempfile::tempfile_in(scratch)?));
    let owner = if mount.writable { NOBODY } else { 0 };
    let guest_of = |path: &Path| {
        let parts = path.strip_prefix(&mount.host).into_iter().flatten();
        parts.fold(mount.guest.clone(), |above, part| format!("{above}/{}", part.display()))
    };
    // The folders between the volume and the mount may not be there yet.
    let below_volume = mount.guest[volume.len()..].trim_start_matches('/');
    for (end, _) in below_volume.match_indices('/').filter(|_| mount.writable) {
        let mut folder = header(EntryType::Directory, 0o777, owner);
        archive.append_data(&mut folder, &below_volume[..end], io::empty())?;
    }
    let entries = WalkDir::new(&mount.host).follow_root_links(false).into_iter();
    let wanted =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !others.contains(&guest_of(entry.path()));
    // What the user may not read, the program could not have read either.
    for entry in entries.filter_entry(wanted).flatten() {
        let guest = guest_of(entry.path());
        let name = guest[volume.len()..].trim_start_matches('/');
        let metadata = fs::symlink_metadata(entry.path())?;
        let kind = metadata.file_type();
        let may_be_link = !HAS_LINKS && kind.is_file() && metadata.len() <= MAX_LINK_BYTES;
        let stored_link = name.strip_suffix(STORED_LINK).filter(|_| may_be_link);
        if kind.is_dir() && !name.is_empty() {
            let mut folder = header(EntryType::Directory, 0o755, owner);
            archive.append_data(&mut folder, name, io::empty())?;
        } else if kind.is_symlink() || stored_link.is_some() {
            let (name, to) = match stored_link {
                Some(name) => (name, fs::read_to_string(entry.path())?),
                None => (name, fs::read_link(entry.path())?.to_string_lossy().replace('\\', "/")),
            };
            // Docker refuses a relative link that leads out of the volume.
            let whole = guest_path::normalise(&format!("{guest}/../{to}"));
            let stays = to.starts_with('/') || guest_path::within(&whole, volume);
            let to = if stays { to } else { whole };
            archive.append_link(&mut header(EntryType::Symlink, 0o777, owner), name, to)?;
        } else if kind.is_file()
            && let Ok(file) = File::open(entry.path())
        {
            let mut header = header(EntryType::Regular, mode_of(&metadata), owner);
            let age = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            header.set_mtime(age.as_secs());
            header.set_size(metadata.len());
            archive.append_data(&mut header, name, io::Read::take(file, metadata.len()))?;
        }
    }
    let mut file = archive.into_inner()?.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// Moves the entries of an archived folder, which a program wrote, into `folder`.
pub fn unpack(mut archive: File, folder: &Path) -> io::Result<()> {
    archive.rewind()?;
    let staging = tempfile::tempdir_in(folder)?.keep();
    let move_in = || {
        extract(archive, &staging)?;
        let top = fs::read_dir(&staging)?.next().ok_or(io::ErrorKind::NotFound)??;
        if !top.file_type()?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        for entry in fs::read_dir(top.path())? {
            let entry = entry?;
            let place = folder.join(entry.file_name());
            match fs::symlink_metadata(&place) {
                Ok(old) if old.is_dir() => remove_tree(&place)?,
                Ok(_) => fs::remove_file(&place)?,
                Err(_) => {}
            }
            fs::rename(entry.path(), place)?;
        }
        Ok(())
    };
    let moved = move_in();
    moved.and(remove_tree(&staging))
}

/// The crate writes nothing outside `folder`, by `..` or through a link.
fn extract(archive: File, folder: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(io::BufReader::new(archive));
    if HAS_LINKS {
        return archive.unpack(folder);
    }
    let beneath = cap_std::fs::Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let is_link = entry.header().entry_type().is_symlink();
        match entry.link_name_bytes().filter(|_| is_link) {
            _ if !guest_path::fits_host(&name) => {}
            Some(to) => beneath.write(name + STORED_LINK, to)?,
            None => _ = entry.unpack_in(folder)?,
        }
    }
    Ok(())
}

fn header(kind: EntryType, mode: u32, owner: u32) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(owner.into());
    header.set_gid(owner.into());
    header.set_size(0);
    header
}

#[cfg(unix)]
fn mode_of(file: &Metadata) -> u32 {
    if std::os::unix::fs::MetadataExt::mode(file) & 0o100 == 0 { 0o644 } else { 0o755 }
}

/// The host does not say which files are programs.
#[cfg(not(unix))]
fn mode_of(_: &Metadata) -> u32 {
    0o755
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_link_in_a_returned_archive_leads_no_write_outside() {
        let [outside, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut archive = Builder::new(tempfile::tempfile().unwrap());
        let mut link = header(EntryType::Symlink, 0o777, 0);
        archive.append_link(&mut link, "cache/out", outside.path()).unwrap();
        let mut file = header(EntryType::Regular, 0o644, 0);
        archive.append_data(&mut file, "cache/out/planted", io::empty()).unwrap();

        assert!(unpack(archive.into_inner().unwrap(), cache.path()).is_err());
        for folder in [outside, cache] {
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
        }
    }
}
