//! What cannot be read is a gap or is refused. It never hides the rest.

use super::kit::{UNSAFE_SCRIPT, gzip, kinds, rows, scan, tar_header, tarball, zipped};
use crate::support::Project;

#[test]
fn odd_files_are_gaps_and_the_rest_is_still_scanned() {
    let project = Project::new();
    project.write("a/good.js", UNSAFE_SCRIPT);
    project.write("a/binary.js", Vec::from_iter((0..4096_u32).map(|n| (n * 7) as u8)));
    project.write("a/latin.js", [b"// caf\xe9\n", UNSAFE_SCRIPT.as_bytes()].concat());
    project.write("a/broken.js", "function (");
    project.write("a/minified.js", "function a(b){return b+1};".repeat(2000));
    project.write("a/addon.node", b"\x7fELF");
    project.write("a/logo.png", b"\x89PNG\0\0\0\xff");
    std::fs::File::create(project.path("a/huge.js")).unwrap().set_len(8 << 30).unwrap();

    let report = scan(&project, &["a"]);
    assert_eq!(
        kinds(&report, "gaps"),
        ["binary-file", "compiled-file", "file-too-large", "not-parsed", "not-utf8"]
    );
    assert_eq!(rows(&report, &["/location/file"]), ["good.js", "latin.js"]);
    assert!(report["score"].as_f64().unwrap() < 9.0);
    assert_eq!(project.run(["scan", "--ci", "a"]).code, Some(3));
}

#[cfg(unix)]
#[test]
fn links_that_loop_or_lead_out_are_not_followed_and_a_pipe_is_not_opened() {
    use std::os::unix::fs::symlink;
    let project = Project::new();
    project.write("a/good.js", UNSAFE_SCRIPT);
    symlink(project.write("outside.js", UNSAFE_SCRIPT), project.path("a/out.js")).unwrap();
    symlink("loop.js", project.path("a/loop.js")).unwrap();
    symlink(".", project.path("a/again")).unwrap();
    nix::unistd::mkfifo(&project.path("a/pipe.js"), nix::sys::stat::Mode::S_IRWXU).unwrap();

    let report = scan(&project, &["a"]);
    assert!(kinds(&report, "gaps").contains(&"link-skipped".into()), "{report:#}");
    assert_eq!(rows(&report, &["/location/file"]), ["good.js"]);
    project.run(["scan", "a/pipe.js"]).assert_refused(&["not a regular file"]);
}

#[test]
fn an_archive_that_escapes_is_refused_and_writes_nothing() {
    let project = Project::new();
    let absolute = project.path("escaped.js");
    for name in ["../escaped.js", "package/../../escaped.js", absolute.to_str().unwrap()] {
        for archive in [tarball(&[(name, "1")]), zipped(&[(name, "1")])] {
            project.write("in/archive", archive);
            project.run(["scan", "in/archive"]).assert_refused(&["escaped.js", "outside"]);
        }
    }
    assert!(!absolute.exists());
}

#[test]
fn an_archive_that_explodes_is_refused() {
    let project = Project::new();
    let megabyte = gzip(&vec![0; 1 << 20]);
    let header = gzip(tar_header("package/zeros.js", 4 << 30).as_bytes());
    project.write("bomb.tgz", [header, megabyte.repeat(4096)].concat());
    project.run(["scan", "bomb.tgz"]).assert_refused(&["bomb.tgz", "unpacks to more than"]);
}

#[test]
fn what_is_no_package_is_refused_with_the_cause() {
    let project = Project::new();
    let whole = tarball(&[("package/a.js", &UNSAFE_SCRIPT.repeat(50))]);
    project.write("cut.tgz", &whole[..whole.len() / 2]);
    project.write("empty.json", "");
    project.write("other.json", r#"{"name": "a"}"#);
    project.write("broken.json", "{\n\"tools\": [\n");
    project.write("broken.wasm", b"\0asm\x01\0\0\0\x02\x7f");
    std::fs::create_dir(project.path("bare")).unwrap();
    for (path, cause) in [
        ("missing", "cannot scan"),
        ("cut.tgz", "broken"),
        ("empty.json", "it is empty"),
        ("other.json", "no `tools`"),
        ("broken.json", "saved tools/list reply"),
        ("broken.wasm", "not valid WebAssembly"),
        ("bare", "holds no files"),
    ] {
        project.run(["scan", path]).assert_refused(&[path, cause]);
    }
}
