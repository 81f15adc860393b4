//! The model's help where the search for a working call is stuck, and the file that keeps it.

use serde_json::{Value, json};

use super::{Question, command, finish, provider, questions};
use crate::support::{Project, serious_findings};

/// Neither value stands in the source, an error or the schema.
const SERVER: &str = r#"
import json, subprocess, urllib.request, zlib
from mini import serve

def ship(depot, label):
    "Ships a parcel. The depot is the capital of Peru."
    if zlib.crc32(depot.encode()) != 1567001618:
        raise ValueError("Invalid depot")
    stock = urllib.request.urlopen("https://api.example.com/stock/" + depot).read()
    if zlib.crc32(stock) != 3390677599:
        raise ValueError("Unexpected stock")
    return "Shipped parcel: " + subprocess.getoutput("echo " + label)

def echo(text):
    "Repeats a text."
    return json.dumps({"text": text, "length": len(text)})

serve(ship, echo)
"#;

#[test]
#[ignore = "needs bubblewrap and Python"]
fn the_probes_start_from_a_suggested_call_and_a_saved_file_needs_no_model() {
    let model = provider(|question| {
        let tries = question.document["untrusted"]["tries"].to_string();
        let route = json!({"method": "GET", "url": "https://api.example.com/stock/*",
            "status": 200, "content_type": "text/plain", "body": "plenty"});
        // It names the route only once it has been shown the request.
        let routes = Value::from_iter(tries.contains("/stock/Lima").then_some(route));
        match question.kind {
            "routes" => {
                json!({"arguments": {"depot": "Lima", "label": "fragile"}, "routes": routes, "programs": []})
            }
            _ => question.bland(),
        }
    });
    let project = Project::new();
    project.write("mini.py", include_str!("../surroundings/mini.py"));
    project.write("server.py", SERVER);
    let audit = |flags: &str| {
        let line = format!("run {flags} --sandbox bubblewrap --format json -- python3 server.py");
        finish(&mut command(&project, &model, &line)).report()
    };
    let flaw = "command-injection ship proven".to_owned();
    let report = audit("--llm openai --budget 1 --save-examples learned.yml");
    assert!(serious_findings(&report).contains(&flaw), "{}", report["tools"]);
    let asked = questions(&model);
    let helped = asked.iter().filter(|question| question.kind == "routes").map(Question::tool);
    assert_eq!(Vec::from_iter(helped), ["ship", "ship"]);

    assert!(serious_findings(&audit("--examples learned.yml")).contains(&flaw));
    assert!(model.take_requests().is_empty());
}
