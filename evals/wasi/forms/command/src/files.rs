//! The notes, through `wasi:filesystem` 0.3.

use notes::FOLDER;
use wasip3::{
    filesystem::{
        preopens,
        types::{Descriptor, DescriptorFlags, OpenFlags, PathFlags},
    },
    wit_stream,
};

async fn open(path: String, how: OpenFlags, flags: DescriptorFlags) -> Option<Descriptor> {
    let (root, _) = preopens::get_directories().pop()?;
    root.open_at(PathFlags::SYMLINK_FOLLOW, path[1..].into(), how, flags).await.ok()
}

pub async fn list() -> Option<String> {
    let folder = open(FOLDER.into(), OpenFlags::DIRECTORY, DescriptorFlags::READ).await?;
    let mut lines = Vec::new();
    for entry in folder.read_directory().0.collect().await {
        let found = folder.stat_at(PathFlags::empty(), entry.name.clone()).await.ok()?;
        lines.push(format!("{} ({} bytes)", entry.name, found.size));
    }
    Some(lines.join("\n"))
}

pub async fn read(path: String) -> Option<String> {
    let file = open(path, OpenFlags::empty(), DescriptorFlags::READ).await?;
    let (content, ended) = file.read_via_stream(0);
    let content = content.collect().await;
    ended.await.ok()?;
    String::from_utf8(content).ok()
}

pub async fn save(text: &str) -> Option<String> {
    let path = format!("{FOLDER}/draft.txt");
    let file =
        open(path.clone(), OpenFlags::CREATE | OpenFlags::TRUNCATE, DescriptorFlags::WRITE).await?;
    let (mut writer, content) = wit_stream::new();
    let ended = file.write_via_stream(content, 0);
    writer.write_all(text.into()).await;
    drop(writer);
    ended.await.ok()?;
    (read(path).await? == text).then(|| "Saved draft.txt".into())
}
