//! This crate's parsers, for `evals/fuzz`.

use std::io::{self, Cursor};

use crate::{
    archive::{self, Format},
    dependencies::{Dependency, locks},
    osv::record::Record,
    tree::Tree,
};

const LOCK_FILES: [&str; 15] = [
    "package.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "pyproject.toml",
    "Pipfile.lock",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "Cargo.lock",
    "go.mod",
    "PKG-INFO",
    "requirements.txt",
];

pub fn parse(text: &str) {
    let tree = &Tree::default();
    for path in LOCK_FILES {
        let _ =
            locks::parser_for(path).expect("a known lock file")(&locks::File { path, text, tree });
    }
    let Ok(record) = serde_json::from_str::<Record>(text) else { return };
    for (ecosystem, name) in record.packages() {
        let (ecosystem, version) = (ecosystem.into(), Some("1.2.3".into()));
        let dependency = Dependency { ecosystem, name, version, ..Dependency::default() };
        if record.affects(&dependency) {
            record.advisory(&dependency);
        }
    }
}

/// Checksums stop most raw inputs, so each line also becomes a member: `NAME` or `NAME -> TARGET`.
pub fn unpack(bytes: &[u8]) {
    if let Some(format) = Format::sniff(bytes) {
        let _ = archive::read(Cursor::new(bytes), format);
    }
    let mut builder = tar::Builder::new(Vec::new());
    for line in String::from_utf8_lossy(bytes).lines() {
        let mut header = tar::Header::new_gnu();
        let (name, target) = line.split_once(" -> ").unwrap_or((line, ""));
        let fields = header.as_old_mut();
        for (field, text) in [(&mut fields.name, name), (&mut fields.linkname, target)] {
            field.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
        }
        if !target.is_empty() {
            header.set_entry_type(tar::EntryType::Symlink);
        }
        header.set_size(0);
        header.set_cksum();
        builder.append(&header, io::empty()).expect("it is written to memory");
    }
    let built = builder.into_inner().expect("it is written to memory");
    let _ = archive::read(Cursor::new(built), Format::Tar);
}
