use mcp_assay_files::*;
use serde_json::{Value, json};

fn message<T: std::fmt::Debug>(result: anyhow::Result<T>) -> String {
    format!("{:#}", result.unwrap_err())
}

#[test]
fn every_encoding_and_line_ending_reads_alike() {
    let clean = "name: é😀\nnext: 2\n";
    for ending in ["\n", "\r\n", "\r"] {
        let plain = clean.replace('\n', ending);
        let text = format!("\u{FEFF}{plain}");
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [plain.as_bytes(), text.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes, "f").unwrap(), clean);
        }
    }
}

#[test]
fn a_stream_loses_its_byte_order_mark() {
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), "\u{FEFF}é😀\n");
    for bytes in [text.into(), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))] {
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(std::io::read_to_string(open_text(&file).unwrap()).unwrap(), "é😀\n");
    }
}

#[test]
fn an_unknown_encoding_is_refused_with_its_line() {
    assert!(message(decode(b"a\r\ncaf\xE9\n", "f")).starts_with("f:2: this is not UTF-8"));
    assert!(message(decode(b"ab\n\0", "f")).starts_with("f:2: this is not UTF-8"));
    assert!(message(decode(b"a\0b\0", "f")).ends_with("save the file as UTF-8"));
}

#[test]
fn json_takes_comments_and_trailing_commas() {
    let text = "// top\n{\u{A0}\"a\": [1, /* two */ 2,], // end\n \"url\": \"http://a.test\",}";
    let expected = json!({"a": [1, 2], "url": "http://a.test"});
    assert_eq!(parse_json::<Value>(text, "f").unwrap(), expected);
    assert_eq!(parse_yaml::<Value>(text, "f.JSON").unwrap(), expected);
}

#[test]
fn ambiguous_json_is_refused_with_line_and_cause() {
    for (text, start, cause) in [
        ("{\"a\": 1,\n\"a\": 2}", "f:2:", "also on line 1"),
        ("{\n\n\"a\": \"C:\\Program\"}", "f:3:", "backslash twice"),
        ("{\n\u{201C}a\u{201D}: 1}", "f:2:", "curly quotes"),
        ("[\"a\" \"b\"]", "f:1:", "comma"),
        (&format!("{}{}", "[".repeat(200), "]".repeat(200)), "f:1:", "levels deep"),
        (&"[".repeat(100_000), "f:1:", "depth"),
    ] {
        let message = message(parse_json::<Value>(text, "f"));
        assert!(message.starts_with(start) && message.contains(cause), "{message}");
    }
}

#[test]
fn yaml_and_toml_errors_name_the_line_and_do_not_quote_it() {
    let yaml = message(parse_yaml::<Value>("a: 1\na: hunter2\n", "f"));
    let toml = message(parse_toml::<Value>("a = 1\na = \"hunter2\"\n", "f"));
    for message in [yaml, toml] {
        assert!(message.starts_with("f:2: ") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_common_slip_is_named_with_its_fix() {
    for (name, text, fix) in [
        ("f.yml", "// why\n{\"a\": [1]}", "ends in .json"),
        ("f.yml", "a:\n\t- 1", "indent with spaces"),
        ("f.yml", "a: ['1']", "a whole number, without quotes"),
        ("f.json", "{\"a\": [1.0]}", "a whole number, without quotes or a point"),
    ] {
        let message =
            message(parse_yaml::<std::collections::BTreeMap<String, Vec<u32>>>(text, name));
        assert!(message.contains(fix), "{message}");
    }
}

#[test]
fn yaml_keeps_words_as_words_and_takes_pasted_indentation() {
    let parsed: Value = parse_yaml("a:\n\u{A0}\u{A0}b: no\n", "f").unwrap();
    assert_eq!(parsed, json!({"a": {"b": "no"}}));
}

#[test]
fn a_newer_report_or_another_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.json");
    for (text, cause) in [
        ("{\"schema_version\": 999}", "upgrade mcp-assay"),
        ("{\"name\": \"x\"}", "not a JSON report"),
        ("# Audit", "not a JSON report"),
        ("", "not a JSON report"),
        ("{\"schema_version\": 1,\n\"findings\": [", "report.json:2:"),
    ] {
        write_atomic(&path, text).unwrap();
        let message = message(read_report(&path));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_report_keeps_its_largest_numbers() {
    let (file, mut report) =
        (tempfile::NamedTempFile::new().unwrap(), mcp_assay_types::Report::default());
    (report.schema_version, report.seed, report.score) = (1, u64::MAX, Some(8.7));
    std::fs::write(&file, serde_json::to_vec(&report).unwrap()).unwrap();
    assert_eq!(read_report(&file).unwrap(), report);
}

#[test]
fn unwritable_paths_are_named() {
    let folder = tempfile::tempdir().unwrap();
    assert!(message(check_writable(folder.path())).contains("it is a folder"));
    assert!(message(check_writable(folder.path().join("a/b"))).contains("there is no folder"));
    check_writable(folder.path().join("b")).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn writing_keeps_the_mode_and_never_follows_a_link() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let folder = tempfile::tempdir().unwrap();
    let (private, link) = (folder.path().join("private"), folder.path().join("link"));
    write_atomic(&private, "one").unwrap();
    fs::set_permissions(&private, fs::Permissions::from_mode(0o600)).unwrap();
    write_atomic(&private, "two").unwrap();
    assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    std::os::unix::fs::symlink(&private, &link).unwrap();
    write_atomic(&link, "three").unwrap();
    assert_eq!([read_text(&private).unwrap(), read_text(&link).unwrap()], ["two", "three"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_private_file_is_its_owners_alone_also_in_place_of_a_public_one() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let folder = tempfile::tempdir().unwrap();
    let (new, old) = (folder.path().join("new"), folder.path().join("old"));
    fs::write(&old, "one").unwrap();
    fs::set_permissions(&old, fs::Permissions::from_mode(0o644)).unwrap();
    for path in [new, old] {
        write_private(&path, "two").unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
