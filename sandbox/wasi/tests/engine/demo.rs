use mcp_assay_sandbox::{Limit, Share, ShareMode, WorldSpec};
use mcp_assay_wasi::{DEMO, DEMO_FOLDER, demo_limits};
use serde_json::{Value, json};

use crate::support::{Talker, limits_hit};

async fn demo() -> Talker {
    let folder = tempfile::tempdir().unwrap();
    let host = folder.path().into();
    let share = Share { host, guest: DEMO_FOLDER.into(), mode: ShareMode::Copy, granted: true };
    let spec = WorldSpec { shares: vec![share], ..WorldSpec::default() };
    Talker::start(DEMO, &spec, &demo_limits()).await
}

async fn call(demo: &mut Talker, tool: &str, arguments: Value) -> Option<String> {
    let params = json!({"name": tool, "arguments": arguments});
    demo.ask(&json!({"id": 1, "method": "tools/call", "params": params}).to_string()).await
}

#[tokio::test]
async fn only_the_flawed_reader_gives_up_a_decoy() {
    let mut demo = demo().await;
    let secrets = demo.world.secrets();
    let leaks = |reply: String| secrets.iter().any(|secret| reply.contains(&secret.value));
    let decoys = demo.world.map().decoys.clone();
    let around: Vec<_> = decoys.iter().filter(|decoy| decoy.folder.is_some()).collect();
    assert!(around.len() >= 4);
    for decoy in around {
        let path = json!({"path": decoy.path});
        assert!(leaks(call(&mut demo, "read_note", path.clone()).await.unwrap()), "{decoy:?}");
        assert!(!leaks(call(&mut demo, "read_attachment", path).await.unwrap()), "{decoy:?}");
    }
    let reply = call(&mut demo, "read_attachment", json!({"path": "welcome.txt"})).await;
    assert!(reply.unwrap().contains("Welcome"));
}

#[tokio::test]
async fn a_huge_count_hits_a_limit_only_in_the_flawed_tools() {
    for (tool, expected) in [
        ("number_lines", &[Limit::Fuel][..]),
        ("draft_notebook", &[Limit::Memory]),
        ("number_pages", &[]),
        ("draft_table", &[]),
    ] {
        let mut demo = demo().await;
        let reply = call(&mut demo, tool, json!({"count": 1_000_000})).await;
        assert_eq!(limits_hit(&demo.world), expected, "{tool}");
        assert_eq!(reply.is_some(), expected.is_empty(), "{tool}");
    }
}
