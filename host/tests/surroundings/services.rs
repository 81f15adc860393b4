//! Sample files, databases and logins, and the examples file that an audit saves.

use super::{proven, run, stuck};
use crate::support::Project;

#[test]
#[ignore = "needs bubblewrap, Python and Node"]
fn flaws_behind_documents_databases_and_logins_are_proven() {
    for (file, source, reader) in [
        ("server.py", include_str!("services.py"), "read_sheet"),
        ("server.cjs", include_str!("services.cjs"), "read_picture"),
    ] {
        let report = run(&Project::new(), "run", file, source).report();
        assert_eq!(stuck(&report), [""; 0], "{file}");
        assert_eq!(proven(&report, "path-traversal"), [reader], "{file}");
        assert_eq!(proven(&report, "command-injection"), ["greet_user"], "{file}");
        assert_eq!(proven(&report, "sql-injection"), ["find_joined"], "{file}");
        let mut findings = report["findings"].as_array().unwrap().iter();
        assert_eq!(findings.find(|it| it["tool"] == "find_bound"), None, "{file}");
    }
}

const DOOR: &str = r#"
import json, urllib.request, zlib
from mini import serve

def open_door(word, password):
    "Opens the door."
    if zlib.crc32(word.encode()) != 2174401942:
        raise ValueError("Invalid word\nversion: 9")
    return json.dumps({"door": "open", "knocks": len(password)})

def list_rooms():
    "Lists the rooms."
    rooms = json.load(urllib.request.urlopen("https://api.example.com/rooms"))
    return json.dumps({"first": rooms[0]["name"]})

serve(open_door, list_rooms)
"#;

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_saved_file_is_corrected_and_given_back_and_then_keeps_no_secret() {
    let project = Project::new();
    let read = |name| std::fs::read_to_string(project.path(name)).unwrap();
    run(&project, "run --save-examples e.json", "door.py", DOOR).assert_refused(&[".yml"]);
    let report = run(&project, "run --save-examples e.yml", "door.py", DOOR).report();
    assert_eq!(stuck(&report).len(), 1);
    let saved = read("e.yml");
    assert!(
        saved.contains("https://api.example.com/rooms") && saved.contains("Invalid word"),
        "{saved}"
    );

    let stub = saved.lines().find(|line| line.starts_with("  # \"open_door\"")).expect(&saved);
    let corrected = saved.replace(stub, "  open_door: {word: zwirbel, password: Tr0ub4dor-77x}");
    project.write("e.yml", &corrected);
    let report =
        run(&project, "run --examples e.yml --save-examples e.yml", "door.py", DOOR).report();
    assert_eq!(stuck(&report), [""; 0]);
    assert_eq!(read("e.yml.1"), corrected);
    let again = read("e.yml");
    assert!(again.contains("zwirbel") && !again.contains("Tr0ub4dor"), "{again}");
}
