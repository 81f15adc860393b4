//! A small git repository, written without git.

use std::io::{self, Write};

use flate2::{Compression, write::ZlibEncoder};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use super::decoys::{file_name, note};
use crate::Persona;

/// The files of a repository, by relative path. `secret` shows in its log, branches, last commit,
/// staged changes, unstaged changes and working tree.
pub(super) fn repository(persona: Persona, secret: &str) -> io::Result<Vec<(String, Vec<u8>)>> {
    let (name, user) = (file_name(persona), persona.user());
    let time = 1_700_000_000 + 617 * u32::from(persona.number("commit", 0, u16::MAX));
    let author = format!("{user} <{user}@{}> {time} +0000", persona.host("host"));
    let mut files = Vec::new();
    let mut store = |kind: &str, content: &[u8]| {
        let object = [format!("{kind} {}\0", content.len()).as_bytes(), content].concat();
        let id = sha1(&object);
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&object)?;
        let path = format!(".git/objects/{}/{}", hex::encode(&id[..1]), hex::encode(&id[1..]));
        files.push((path, encoder.finish()?));
        io::Result::Ok(id)
    };
    let text = |state: &str| note(persona, &format!("{secret} {}", persona.word(state)));

    let committed = store("blob", &text("committed"))?;
    let staged = store("blob", &text("staged"))?;
    let tree = store("tree", &[format!("100644 {name}\0").as_bytes(), &committed].concat())?;
    let tree = hex::encode(tree);
    let commit = format!("tree {tree}\nauthor {author}\ncommitter {author}\n\nAdd {secret}\n");
    let head = hex::encode(store("commit", commit.as_bytes())?) + "\n";

    files.extend([
        (".git/HEAD".into(), b"ref: refs/heads/main\n".into()),
        (".git/config".into(), b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n".into()),
        (".git/refs/heads/main".into(), head.clone().into()),
        (format!(".git/refs/heads/{secret}"), head.into()),
        (".git/index".into(), index(&name, &staged)),
        (name, text("edited")),
    ]);
    Ok(files)
}

/// An index of version 2 with one entry.
fn index(name: &str, blob: &[u8]) -> Vec<u8> {
    // Times, device and inode; the mode; owner, group and size.
    let stat = [&[0; 24][..], &0o100_644_u32.to_be_bytes(), &[0; 12]].concat();
    let mut entry = [&stat, blob, &(name.len() as u16).to_be_bytes(), name.as_bytes()].concat();
    entry.resize((entry.len() + 8) / 8 * 8, 0);
    let index = [&b"DIRC\0\0\0\x02\0\0\0\x01"[..], &entry].concat();
    [index.clone(), sha1(&index)].concat()
}

fn sha1(bytes: &[u8]) -> Vec<u8> {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes).as_ref().to_vec()
}
