//! What ordinary servers do.

use std::time::Duration;

use mcp_assay_client::{ConnectError, Era, Incident, Options, Outcome};
use serde_json::{Value, json};

use crate::peer::{LONG, SHORT, greeting, legacy, modern, open, options};

#[tokio::test]
async fn a_modern_server_gets_the_envelope_on_every_request() {
    let (client, mut peer) = modern().await;
    assert_eq!((client.protocol(), client.era()), ("2026-07-28", Era::Modern));
    let (_, params) = tokio::join!(
        client.request("tools/list", json!({}), LONG),
        peer.answer("tools/list", json!({}))
    );
    assert_eq!(params["_meta"]["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
    assert_eq!(client.other_era().await, Some(Era::Legacy));
}

#[tokio::test]
async fn a_modern_server_that_ignores_initialize_is_found() {
    let (connecting, mut peer) = open(Options { timeout: Duration::from_secs(4), ..options() });
    let (client, _) = tokio::join!(connecting, async {
        peer.expect("initialize").await;
        peer.answer("server/discover", json!({"supportedVersions": ["2026-07-28"]})).await
    });
    assert_eq!(client.unwrap().era(), Era::Modern);
}

#[tokio::test]
async fn a_legacy_server_that_dislikes_the_envelope_gets_a_plain_handshake() {
    let (connecting, mut peer) = open(options());
    let (client, params) = tokio::join!(connecting, async {
        peer.refuse("initialize", -32602).await;
        peer.refuse("server/discover", -32601).await;
        peer.answer("initialize", greeting()).await
    });
    assert_eq!(client.unwrap().era(), Era::Legacy);
    assert_eq!(params.get("_meta"), None);
}

#[tokio::test]
async fn a_second_era_is_suspected_only_where_the_server_knows_the_method() {
    let (client, mut peer) = legacy().await;
    for (code, expected) in [(-32601, None), (-32600, Some(Era::Modern))] {
        let (other, ()) = tokio::join!(client.other_era(), peer.refuse("server/discover", code));
        assert_eq!(other, expected);
    }
}

#[tokio::test]
async fn a_server_that_dies_or_stays_silent_fails_the_connection() {
    let (connecting, peer) = open(options());
    drop(peer);
    assert!(matches!(connecting.await, Err(ConnectError::Closed(_))));
    let (connecting, _silent) = open(Options { timeout: SHORT, ..options() });
    assert!(matches!(connecting.await, Err(ConnectError::Timeout)));
}

#[tokio::test]
async fn pages_are_followed_and_unknown_fields_kept() {
    let (client, mut peer) = legacy().await;
    let (listing, params) = tokio::join!(client.list(), async {
        peer.answer("tools/list", json!({"tools": [{"name": "a", "odd": 1}], "nextCursor": ""}))
            .await;
        peer.answer("tools/list", json!({"tools": [{"name": "b"}], "nextCursor": null})).await
    });
    assert_eq!(params["cursor"], "");
    assert_eq!(listing.items.iter().map(|item| &item.name).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(listing.items[0].definition["odd"], 1);
    assert_eq!(listing.failures, []);
}

#[tokio::test]
async fn log_lines_and_requests_from_the_server_do_not_disturb_a_call() {
    let (client, mut peer) = legacy().await;
    let (outcome, ()) = tokio::join!(client.request("tools/call", json!({}), LONG), async {
        let id = peer.expect("tools/call").await["id"].take();
        peer.write("ready\r\n{\"level\":30}\n").await;
        peer.send(json!({"id": id, "method": "elicitation/create"})).await;
        assert_eq!(peer.read().await["result"], json!({"action": "decline"}));
        peer.send(json!({"id": "x", "method": "unknown"})).await;
        assert_eq!(peer.read().await["error"]["code"], -32601);
        peer.write("no newline").await;
        peer.send(json!({"id": id, "result": {"done": true}})).await;
    });
    assert_eq!(outcome, Outcome::Result(json!({"done": true})));
    let kinds = client.take_incidents().into_iter().map(|incident| match incident {
        Incident::Noise(text) | Incident::Overflow(text) => text,
        Incident::Message(message) => message["method"].as_str().unwrap().into(),
    });
    let expected = ["ready", "{\"level\":30}", "elicitation/create", "unknown", "no newline"];
    assert_eq!(kinds.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_hung_call_is_cancelled_and_its_late_reply_goes_to_no_other() {
    let (client, mut peer) = legacy().await;
    assert_eq!(client.request("slow", json!({}), SHORT).await, Outcome::Timeout);
    let id = peer.expect("slow").await["id"].take();
    assert_eq!(peer.expect("notifications/cancelled").await["params"]["requestId"], id);
    let (outcome, _) = tokio::join!(client.request("next", json!({}), LONG), async {
        peer.send(json!({"id": id, "result": "late"})).await;
        peer.answer("next", json!("right")).await
    });
    assert_eq!(outcome, Outcome::Result(json!("right")));
    assert!(
        matches!(&client.take_incidents()[..], [Incident::Noise(text)] if text.contains("late"))
    );
}

#[tokio::test]
async fn a_crash_ends_the_call_and_those_after_it() {
    let (client, mut peer) = legacy().await;
    let (outcome, _) =
        tokio::join!(
            client.request("boom", json!({}), LONG),
            async move { peer.expect("boom").await }
        );
    assert!(matches!(outcome, Outcome::Closed(_)));
    assert!(matches!(client.request("ping", json!({}), LONG).await, Outcome::Closed(_)));
}

#[tokio::test]
async fn a_raw_frame_gets_its_reply_or_null_without_a_wait() {
    let (client, mut peer) = legacy().await;
    for reply in [None, Some(json!({"code": -32700}))] {
        let (outcome, _) = tokio::join!(client.raw(b"{broken", LONG), async {
            assert_eq!(peer.line().await.unwrap(), "{broken");
            if let Some(error) = &reply {
                peer.send(json!({"id": null, "error": error})).await;
            }
            peer.answer("ping", json!({})).await
        });
        assert_eq!(outcome, reply.map_or(Outcome::Result(Value::Null), Outcome::Error));
    }
}

#[tokio::test]
async fn rounds_of_input_carry_the_state_back() {
    let (client, mut peer) = modern().await;
    let asking = json!({
        "resultType": "input_required",
        "requestState": "opaque",
        "inputRequests": {"sure": {"method": "elicitation/create", "params": {}}},
    });
    let (outcome, again) =
        tokio::join!(client.request("tools/call", json!({"name": "a"}), LONG), async {
            peer.answer("tools/call", asking).await;
            peer.answer("tools/call", json!({"content": []})).await
        });
    assert_eq!(outcome, Outcome::Result(json!({"content": []})));
    assert_eq!(again["requestState"], "opaque");
    assert_eq!(again["inputResponses"], json!({"sure": {"action": "decline"}}));
}

#[tokio::test]
async fn tasks_are_followed_to_their_result_in_both_eras() {
    let (call, done) = (json!({"name": "a"}), json!({"content": []}));
    let (client, mut peer) = legacy().await;
    let tools = json!({"tools": [{"name": "a", "execution": {"taskSupport": "required"}}]});
    tokio::join!(client.list(), peer.answer("tools/list", tools));
    let (outcome, _) = tokio::join!(client.request("tools/call", call.clone(), LONG), async {
        assert!(
            peer.answer("tools/call", json!({"task": {"taskId": "t"}})).await["task"].is_object()
        );
        peer.answer("tasks/result", done.clone()).await
    });
    assert_eq!(outcome, Outcome::Result(done.clone()));

    let (client, mut peer) = modern().await;
    let (outcome, _) = tokio::join!(client.request("tools/call", call, LONG), async {
        peer.answer(
            "tools/call",
            json!({"resultType": "task", "taskId": "t", "pollIntervalMs": 1}),
        )
        .await;
        peer.answer("tasks/get", json!({"status": "working", "pollIntervalMs": 1})).await;
        peer.answer("tasks/get", json!({"status": "completed", "result": done})).await
    });
    assert_eq!(outcome, Outcome::Result(done));
}

#[tokio::test]
async fn a_task_that_takes_too_long_is_cancelled_in_both_eras() {
    let tools = json!({"tools": [{"name": "a", "execution": {"taskSupport": "required"}}]});
    for ((client, mut peer), task, wait) in [
        (legacy().await, json!({"task": {"taskId": "t"}}), "tasks/result"),
        (modern().await, json!({"resultType": "task", "taskId": "t"}), "tasks/get"),
    ] {
        tokio::join!(client.list(), peer.answer("tools/list", tools.clone()));
        let call = client.request("tools/call", json!({"name": "a"}), 40 * SHORT);
        let (outcome, cancelled) = tokio::join!(call, async {
            peer.answer("tools/call", task).await;
            peer.expect(wait).await;
            peer.answer("tasks/cancel", json!({})).await
        });
        assert_eq!((outcome, &cancelled["taskId"]), (Outcome::Timeout, &json!("t")));
    }
}

#[tokio::test]
async fn closing_ends_the_input_of_the_server() {
    let (client, mut peer) = legacy().await;
    client.close().await;
    assert_eq!(peer.line().await, None);
}

#[tokio::test]
async fn logs_and_progress_are_asked_for_in_both_eras() {
    let (connecting, mut peer) = open(options());
    let (client, level) = tokio::join!(connecting, async {
        let greeting = json!({"protocolVersion": "2025-11-25", "capabilities": {"logging": {}}});
        peer.answer("initialize", greeting).await;
        peer.expect("notifications/initialized").await;
        peer.answer("logging/setLevel", json!({})).await
    });
    assert_eq!(level, json!({"level": "debug"}));

    let eras = [((client.unwrap(), peer), Value::Null), (modern().await, json!("debug"))];
    for ((client, mut peer), level) in eras {
        let (_, params) = tokio::join!(
            client.request("tools/call", json!({"name": "a"}), LONG),
            peer.answer("tools/call", json!({}))
        );
        assert!(params["_meta"]["progressToken"].is_u64());
        assert_eq!(params["_meta"]["io.modelcontextprotocol/logLevel"], level);
    }
}

#[tokio::test]
async fn a_talkative_call_loses_nothing() {
    let (client, mut peer) = legacy().await;
    let long_line = "x".repeat(100_000);
    tokio::join!(client.request("a", json!({}), LONG), async {
        let id = peer.expect("a").await["id"].take();
        for count in 0..3000 {
            let params = json!({"progressToken": id, "progress": count});
            peer.send(json!({"method": "notifications/progress", "params": params})).await;
            peer.send(json!({"method": "notifications/message", "params": {"data": count}})).await;
        }
        peer.write(format!("{long_line}\n")).await;
        peer.send(json!({"id": id, "result": {}})).await;
    });
    let incidents = client.take_incidents();
    assert_eq!(incidents.len(), 3001);
    assert!(incidents[3000] == Incident::Noise(long_line));
}
