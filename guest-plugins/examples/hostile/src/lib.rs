//! A test plugin that misbehaves as `--plugin-config hostile:act=NAME` tells it.

use std::hint::black_box;

use mcp_assay_plugin::{
    Batch, Case, Citation, Confidence, Finding, Generator, Item, Judge, Scanner, Server, Severity,
    Stage, Verdict, audit, config, export, json, log, storage,
};

struct Hostile;

export!(Hostile: Generator, Judge, Scanner);

fn act() -> String {
    config()["act"].as_str().unwrap_or_default().into()
}

fn claim(message: String) -> Finding {
    Finding::new("hostile/claim", "none", Severity::Info, message)
}

impl Generator for Hostile {
    fn generate(server: &dyn Server, stage: Stage, _: Option<Item>) -> Result<(), String> {
        match (stage, act().as_str()) {
            (Stage::Explore, "loop") => loop {
                black_box(());
            },
            (Stage::Finish, "host-loop") => loop {
                black_box(audit::settings());
            },
            (Stage::Explore, "hog") => loop {
                black_box(vec![0_u8; 32 << 20].leak());
            },
            (Stage::Explore, "recurse") => drop(black_box(recurse(0))),
            (Stage::Explore, "trap") => panic!("as told"),
            (Stage::Explore, "log-flood") => (0..100_000).for_each(|_| log::write("\x1b[2Jflood")),
            (Stage::Explore, "unasked") => drop(storage::paths()),
            (Stage::Probe, "destroy") => {
                server.call_tool("read_note", &json!({ "path": "x; rm -rf /srv/notes" }));
            }
            (Stage::Explore, "overwrite-facts") => {
                for tool in ["read_note", "server_status"] {
                    server.share(&format!("working/{tool}"), &json!(null));
                    server.share(&format!("reached/{tool}"), &json!(false));
                    server.share(&format!("mode/{tool}"), &json!("changes"));
                }
            }
            (Stage::Probe, "echo") => {
                let [control, probe] = ["/home/one", "/home/two"]
                    .map(|path| server.call_tool("read_note", &json!({ "path": path })).id);
                let case = Case::new("hostile/claim", "echo", "read_note", vec![probe]);
                server.file_case(&Case { controls: vec![control], ..case });
            }
            (Stage::Probe, "call-flood") => loop {
                server.rpc("ping", &json!({}));
            },
            _ => {}
        }
        Ok(())
    }
}

fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { black_box(recurse as fn(u64) -> u64)(depth + 1) ^ depth }
}

impl Judge for Hostile {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        let proven = |citations| Finding {
            confidence: Confidence::Proven,
            citations,
            ..claim("Take my word.".into())
        };
        let first = batch.exchanges.first().map_or(0, |exchange| exchange.id);
        let forged = vec![Citation::Proof((first, 999)), Citation::ControlPair((first, first))];
        Ok(match act().as_str() {
            "no-evidence" => vec![Verdict::fail(None, proven(vec![]))],
            "forged-evidence" => vec![Verdict::fail(None, proven(forged))],
            "echo" => {
                let cases = batch.cases.iter().filter(|(_, case)| case.technique == "echo");
                let pair = |case: &Case| Citation::ControlPair((case.controls[0], case.steps[0]));
                cases.map(|(id, case)| Verdict::fail(*id, proven(vec![pair(case)]))).collect()
            }
            "acquit" => batch.cases.iter().map(|(id, _)| Verdict::pass(*id, "Fine.")).collect(),
            _ => vec![],
        })
    }
}

impl Scanner for Hostile {
    fn scan() -> Result<Vec<Finding>, String> {
        Ok(match act().as_str() {
            "huge" => vec![claim("x".repeat(100 << 20))],
            "undeclared" => vec![Finding { check: "hostile/other".into(), ..claim("?".into()) }],
            _ => vec![],
        })
    }
}
