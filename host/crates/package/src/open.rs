//! Works out what a source is, and opens it.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
    path::Path,
};

use anyhow::{Context, anyhow, ensure};
use sha2::{Digest, Sha256, Sha512};

use crate::{
    Identity, Installed, Package,
    archive::{self, Format},
    dependencies,
    folder::Folder,
    records::{self, set_aside_vendored},
    surface,
    tree::{Content, Tree, is_source, read_bounded},
};

const MAX_WASM: u64 = 256 << 20;
const MAX_ARCHIVE: u64 = 1 << 30;
const ACCEPTED: &str = "give a folder, a package archive (.tgz, .tar.gz, .tar, .whl, .zip), an .mcpb \
    bundle, a .wasm file, a JavaScript or Python file, or a saved tools/list reply";

pub fn path(path: &Path) -> anyhow::Result<Package> {
    let open = || {
        let metadata = path.metadata()?;
        if metadata.is_dir() {
            let mut tree = Tree::default();
            Folder::open(path)?.list(&mut tree);
            return package_of(tree);
        }
        ensure!(metadata.is_file(), "it is not a regular file; {ACCEPTED}");
        ensure!(metadata.len() > 0, "it is empty; {ACCEPTED}");
        ensure!(metadata.len() <= MAX_ARCHIVE, "it is larger than 1 GB; unpack it and scan a part");
        file(path)
    };
    open().with_context(|| format!("cannot scan {}", path.display()))
}

fn file(path: &Path) -> anyhow::Result<Package> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut file = File::open(path)?;
    let mut head = Vec::new();
    (&mut file).take(512).read_to_end(&mut head)?;
    file.rewind()?;

    if head.starts_with(b"\0asm") || extension == "wasm" {
        let bytes = read_bounded(file, MAX_WASM)?.context("it is larger than 256 MB")?;
        return wasm(&name, bytes);
    }
    if let Some(format) = Format::sniff(&head) {
        let (sha256, sha512) = digests(&mut file)?;
        let tree =
            archive::read(file, format).context("the archive is refused as unsafe or broken")?;
        let mut package = package_of(tree)?;
        package.identity.digest = Some(format!("sha256:{sha256}"));
        package.identity.archive_digests = vec![sha256, sha512];
        return Ok(package);
    }
    if is_source(&name) || head.starts_with(b"#!") {
        let path = path.canonicalize()?;
        let folder = Folder::open(path.parent().unwrap_or(&path))?;
        let content = folder.file(path.file_name().unwrap_or_default()).context("it vanished")?;
        let mut package = package_of_file(&name, content);
        package.identity.entry = Some(name);
        return Ok(package);
    }
    let (surface, gaps) =
        surface::saved(path).map_err(|error| anyhow!("{error:#}\nTo scan, {ACCEPTED}."))?;
    let identity = Identity { entry: Some(name), ..Identity::default() };
    Ok(Package { surface: Some(surface), identity, gaps, ..Package::default() })
}

pub fn digests(file: &mut File) -> std::io::Result<(String, String)> {
    let (mut short, mut long) = (Sha256::new(), Sha512::new());
    let (mut reader, mut buffer) = (BufReader::new(&mut *file), [0; 1 << 16]);
    while let count @ 1.. = reader.read(&mut buffer)? {
        short.update(&buffer[..count]);
        long.update(&buffer[..count]);
    }
    file.rewind()?;
    Ok((hex::encode(short.finalize()), hex::encode(long.finalize())))
}

pub fn wasm(name: &str, bytes: Vec<u8>) -> anyhow::Result<Package> {
    let imports = crate::wasm::imports(&bytes).context("it is not valid WebAssembly")?;
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let mut package = package_of_file(name, Content::Memory(bytes));
    package.wasm = Some(imports);
    package.identity.digest = Some(digest);
    package.identity.entry = Some(name.to_owned());
    Ok(package)
}

fn package_of_file(name: &str, content: Content) -> Package {
    let mut tree = Tree::default();
    tree.add(name.to_owned(), content);
    Package { tree, ..Package::default() }
}

fn package_of(mut tree: Tree) -> anyhow::Result<Package> {
    ensure!(!tree.own.is_empty() || !tree.gaps().is_empty(), "it holds no files; {ACCEPTED}");
    set_aside_vendored(&mut tree, None);
    Ok(assemble(tree))
}

fn assemble(tree: Tree) -> Package {
    let identity = Identity::read(&tree);
    Package {
        dependencies: dependencies::collect(&tree, &identity),
        surface: surface::of_bundle(&tree),
        gaps: tree.gaps(),
        identity,
        tree,
        ..Package::default()
    }
}

pub fn installed(installed: &Installed) -> anyhow::Result<Package> {
    if installed.root.is_file() {
        return path(&installed.root);
    }
    let root = Folder::open(&installed.root)?;
    let mut tree = Tree::default();
    match installed.name.as_deref().and_then(|name| records::files_of(&root, name)) {
        Some(files) => {
            // A record also lists the launchers that the installer put outside the folder.
            for path in files.iter().filter(|path| root.file(path).is_some()) {
                root.add_file(Path::new(path), path.clone(), &mut tree);
            }
            root.list_dependencies(&mut tree);
        }
        None => {
            root.list(&mut tree);
            set_aside_vendored(&mut tree, installed.entry.clone());
        }
    }
    for (index, folder) in installed.dependency_dirs.iter().enumerate() {
        // An installer makes no such folder for a package that depends on nothing.
        let Ok(folder) = Folder::open(folder) else { continue };
        let mut found = Tree::default();
        folder.list_dependencies(&mut found);
        tree.take_gaps(&mut found);
        let keyed =
            found.installed.into_iter().map(|(path, file)| (format!("{index}/{path}"), file));
        tree.installed.extend(keyed);
    }
    let mut package = assemble(tree);
    package.identity.overlay(installed);
    package.dependencies.retain(|dependency| !dependency.is(&package.identity));
    Ok(package)
}
