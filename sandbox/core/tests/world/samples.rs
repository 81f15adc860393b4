//! Planted documents and archives, read back by Python's own readers.

use std::process::Command;

use mcp_assay_sandbox::{World, WorldSpec};
use serde_json::json;

/// Plants each file in one folder, and gives what `script` prints there.
fn read(world: &World, files: &[(&str, &str)], script: &str) -> String {
    for (name, content) in files {
        world.plant(&format!("/tmp/{name}"), content, None).unwrap();
    }
    let mut python = Command::new("python3");
    let output =
        python.args(["-c", script]).current_dir(world.root().join("tmp")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_document_opens_as_its_format_and_holds_its_secret() {
    let world = World::build(&WorldSpec::default()).unwrap();
    let names = "xlsx docx PPTX zip tar.gz sqlite wav pdf png jpg gif mp3 svg csv ipynb";
    let names: Vec<String> = names.split(' ').map(|extension| format!("a.{extension}")).collect();
    let files: Vec<_> = names.iter().map(|name| (&**name, "{document}<\"é, {secret}")).collect();
    let script = r#"
import csv, json, sqlite3, tarfile, wave, zipfile
from xml.etree.ElementTree import fromstring, parse
for name in "a.xlsx", "a.docx", "a.PPTX":
    parts = zipfile.ZipFile(name)
    print([text for part in parts.namelist() for text in fromstring(parts.read(part)).itertext() if "é" in text][0])
print(zipfile.ZipFile("a.zip").read("sample.txt").decode())
print(tarfile.open("a.tar.gz").extractfile("sample.txt").read().decode())
database = sqlite3.connect("a.sqlite")
assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
print(database.execute("select note from items where id = 1").fetchone()[0])
assert wave.open("a.wav").getnframes() == 2000
print(parse("a.svg").getroot()[0].text)
print(next(csv.DictReader(open("a.csv", encoding="utf-8")))["note"])
print(json.load(open("a.ipynb", "rb"))["cells"][0]["source"][0])
"#;
    let printed = read(&world, &files, script);
    assert_eq!(printed.lines().filter(|line| line.starts_with("<\"é, ")).count(), 9, "{printed}");
    let planted: Vec<_> = world.secrets().into_iter().filter(|it| it.kind == "planted").collect();
    assert_eq!(planted.len(), names.len());
    for secret in planted {
        let bytes = std::fs::read(world.root().join(&secret.name[1..])).unwrap();
        assert!(String::from_utf8_lossy(&bytes).contains(&secret.value), "{}", secret.name);
    }
}

#[test]
fn archives_keep_any_entry_name_and_bytes_stay_exact() {
    let world = World::build(&WorldSpec::default()).unwrap();
    let long = format!("{}x", "../".repeat(40));
    let entries =
        json!([{"name": long, "content": "hi"}, {"name": "l", "content": "/t", "link": true}]);
    let part = json!([{"name": "word/document.xml", "content": "<mine/>"}]);
    let (entries, part) = (format!("{{archive}}{entries}"), format!("{{archive}}{part}"));
    let files =
        [("a.zip", &*entries), ("a.tgz", &entries), ("a.docx", &part), ("a.bin", "{base64}gAD/")];
    let script = r#"
import tarfile, zipfile
print([(it.filename, it.external_attr >> 28) for it in zipfile.ZipFile("a.zip").infolist()])
print([(it.name, it.linkname) for it in tarfile.open("a.tgz")])
print(zipfile.ZipFile("a.docx").read("word/document.xml"), len(zipfile.ZipFile("a.docx").namelist()))
print(open("a.bin", "rb").read().hex())
"#;
    let expected = format!(
        "[('{long}', 8), ('l', 10)]\n[('{long}', ''), ('l', '/t')]\nb'<mine/>' 5\n8000ff\n"
    );
    assert_eq!(read(&world, &files, script), expected);
    let error = world.plant("/tmp/b.zip", "{archive}[1]", None).unwrap_err();
    assert!(format!("{error:#}").contains("a JSON list of objects"), "{error:#}");
}
