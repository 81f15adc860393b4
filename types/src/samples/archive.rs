//! Zip, tar and gzip files. Entry names are written as given, which archive libraries refuse to do
//! for the names that a probe needs.

use serde::{Deserialize, Serialize};

use super::{has_extension, office};

const TAR_BLOCK: usize = 512;
const TAR_NAME: usize = 100;
/// 2024-01-01, in seconds and as a zip date.
const MODIFIED: (usize, u16) = (1_704_067_200, (44 << 9) | (1 << 5) | 1);

/// A file or symbolic link in an archive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: String,
    /// The file's text, or the link's target.
    pub content: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub link: bool,
}

impl Entry {
    pub fn file(name: impl Into<String>, content: impl Into<String>) -> Self {
        Self { name: name.into(), content: content.into(), link: false }
    }

    pub fn link(name: impl Into<String>, target: impl Into<String>) -> Self {
        Self { link: true, ..Self::file(name, target) }
    }
}

/// An archive of the kind that the end of `name` stands for, or else a zip file. In an office
/// document, the entries replace or join the parts of a sample.
pub fn archive(name: &str, entries: &[Entry]) -> Vec<u8> {
    let is = |extensions| has_extension(name, extensions);
    let mut parts = match () {
        () if is(&["tar"]) => return tar(entries),
        () if is(&["gz", "tgz"]) => return gzip(&tar(entries)),
        () if is(&["xlsx", "xlsm"]) => office::workbook("sample"),
        () if is(&["docx"]) => office::document("sample"),
        () if is(&["pptx"]) => office::presentation("sample"),
        () => Vec::new(),
    };
    parts.retain(|part| entries.iter().all(|entry| entry.name != part.name));
    zip(&[&parts, entries].concat())
}

pub(super) fn zip(entries: &[Entry]) -> Vec<u8> {
    let (mut file, mut directory) = (Vec::new(), Vec::new());
    for Entry { name, content, link } in entries {
        let size = content.len() as u32;
        // Version 2.0, names in UTF-8, stored, midnight; then the sizes and no extra field.
        let mut fields = [20, 1 << 11, 0, 0, MODIFIED.1].map(u16::to_le_bytes).concat();
        fields.extend(
            [crc32fast::hash(content.as_bytes()), size, size].map(u32::to_le_bytes).concat(),
        );
        fields.extend([name.len() as u16, 0].map(u16::to_le_bytes).concat());
        let mode: u32 = if *link { 0o120777 } else { 0o100644 };
        let place = [mode << 16, file.len() as u32].map(u32::to_le_bytes).concat();
        // "Made on Unix" gives the mode its meaning.
        directory.extend(
            [b"PK\x01\x02\x14\x03", &fields[..], &[0; 6], &place, name.as_bytes()].concat(),
        );
        file.extend([b"PK\x03\x04", &fields[..], name.as_bytes(), content.as_bytes()].concat());
    }
    let counts = [entries.len() as u16; 2].map(u16::to_le_bytes).concat();
    let place = [directory.len() as u32, file.len() as u32].map(u32::to_le_bytes).concat();
    [&file[..], &directory, b"PK\x05\x06\0\0\0\0", &counts, &place, &[0; 2]].concat()
}

pub(super) fn tar(entries: &[Entry]) -> Vec<u8> {
    let mut file = Vec::new();
    for Entry { name, content, link } in entries {
        let (kind, target, data) =
            if *link { (b'2', &**content, "") } else { (b'0', "", &**content) };
        // GNU's way to give a long name or target is an entry in front.
        for (long_kind, text) in [(b'L', &**name), (b'K', target)] {
            if text.len() >= TAR_NAME {
                add_to_tar(&mut file, long_kind, "././@LongLink", "", &format!("{text}\0"));
            }
        }
        add_to_tar(&mut file, kind, name, target, data);
    }
    file.resize(file.len() + 2 * TAR_BLOCK, 0);
    file
}

fn add_to_tar(file: &mut Vec<u8>, kind: u8, name: &str, target: &str, data: &str) {
    let mut header = [0; TAR_BLOCK];
    let (size, time) = (data.len(), MODIFIED.0);
    // Mode, owner, group, size, time, and spaces in place of the checksum.
    let numbers = format!("0000644\x000000000\x000000000\0{size:011o}\0{time:011o}\0        ");
    for (at, field) in [(0, name), (100, &numbers), (157, target), (257, "ustar  ")] {
        let length = field.len().min(TAR_NAME - 1);
        header[at..at + length].copy_from_slice(&field.as_bytes()[..length]);
    }
    header[156] = kind;
    let sum: u32 = header.iter().map(|byte| u32::from(*byte)).sum();
    header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    file.extend(header.iter().chain(data.as_bytes()));
    file.resize(file.len().next_multiple_of(TAR_BLOCK), 0);
}

pub(super) fn gzip(data: &[u8]) -> Vec<u8> {
    let check = [crc32fast::hash(data), data.len() as u32].map(u32::to_le_bytes).concat();
    [b"\x1f\x8b\x08\0\0\0\0\0\0\x03", &stored_blocks(data)[..], &check].concat()
}

/// A deflate stream that compresses nothing.
pub(super) fn stored_blocks(data: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    for block in data.chunks(u16::MAX.into()).chain([&[][..]]) {
        let length = block.len() as u16;
        stream.push(block.is_empty().into());
        stream.extend([length, !length].map(u16::to_le_bytes).concat());
        stream.extend(block);
    }
    stream
}
