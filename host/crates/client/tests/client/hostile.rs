//! What a hostile server does. Each ends in an outcome, with a bounded amount read.

use mcp_assay_client::{Incident, Listing, Outcome};
use serde_json::{Value, json};

use crate::peer::{LONG, SHORT, legacy, modern};

fn overflowed(incidents: &[Incident]) -> bool {
    incidents.iter().any(|incident| matches!(incident, Incident::Overflow(_)))
}

#[tokio::test]
async fn an_endless_line_is_given_up_at_the_limit() {
    let (client, mut peer) = legacy().await;
    let (outcome, megabytes) = tokio::join!(client.request("a", json!({}), LONG), async {
        peer.write(r#"{"jsonrpc":"2.0","id":2,"result":""#).await;
        let (chunk, mut megabytes) = (vec![b'x'; 1 << 20], 0);
        while peer.write(&chunk).await {
            megabytes += 1;
        }
        megabytes
    });
    assert!(matches!(outcome, Outcome::Closed(why) if why.contains("16 MiB")));
    assert!(megabytes <= 17);
    assert!(overflowed(&client.take_incidents()));
}

#[tokio::test]
async fn deep_nesting_and_invalid_text_still_give_the_reply() {
    let (client, mut peer) = legacy().await;
    let (outcome, _) = tokio::join!(client.request("a", json!({}), LONG), async {
        let id = peer.expect("a").await["id"].take();
        peer.write(format!(
            r#"{{"id":{id},"result":{{"deep":{}{},"text":""#,
            "[".repeat(100_000),
            "]".repeat(100_000)
        ))
        .await;
        peer.write(b"\xc3\x28\"}}\n").await
    });
    assert!(matches!(outcome, Outcome::Result(result) if result["text"] == "\u{fffd}("));
    assert!(overflowed(&client.take_incidents()));
}

#[tokio::test]
async fn wrong_and_repeated_ids_are_never_taken_for_the_reply() {
    let (client, mut peer) = legacy().await;
    for round in 0..2 {
        let (outcome, ()) = tokio::join!(client.request("a", json!({}), LONG), async {
            let id = peer.expect("a").await["id"].take();
            for wrong in [json!(999), json!(-1), json!({}), Value::Null, json!(u64::MAX)] {
                peer.send(json!({"id": wrong, "result": "wrong"})).await;
            }
            peer.send(json!({"id": id, "result": round})).await;
            peer.send(json!({"id": id, "result": "repeated"})).await;
        });
        assert_eq!(outcome, Outcome::Result(json!(round)));
    }
    let incidents = client.take_incidents();
    assert!(incidents.len() >= 11 && overflowed(&incidents), "{incidents:?}");
}

#[tokio::test]
async fn a_flood_of_requests_that_are_never_read_back_is_capped() {
    let (client, mut peer) = legacy().await;
    let (outcome, ()) = tokio::join!(client.request("a", json!({}), LONG), async {
        let id = peer.expect("a").await["id"].take();
        peer.write("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n".repeat(20_000)).await;
        peer.send(json!({"id": id, "result": {}})).await;
    });
    assert_eq!(outcome, Outcome::Result(json!({})));
    let incidents = client.take_incidents();
    assert_eq!(incidents.len(), 2_001);
    assert!(overflowed(&incidents));
}

#[tokio::test]
async fn an_endless_flood_does_not_hold_off_the_timeout() {
    let (client, mut peer) = legacy().await;
    let flood =
        async { while peer.write("{\"jsonrpc\":\"2.0\",\"method\":\"n\"}\n".repeat(100)).await {} };
    tokio::select! {
        outcome = client.request("a", json!({}), SHORT) => assert_eq!(outcome, Outcome::Timeout),
        () = flood => panic!("the client stopped reading"),
    }
}

#[tokio::test]
async fn a_server_that_never_reads_causes_timeouts() {
    let (client, _peer) = legacy().await;
    let large = json!({"text": "x".repeat(1 << 20)});
    for _ in 0..3 {
        assert_eq!(client.request("a", large.clone(), SHORT).await, Outcome::Timeout);
    }
    client.close().await;
}

async fn list_endlessly(page: impl Fn(u32) -> Value) -> Listing {
    let (client, mut peer) = legacy().await;
    let serve = async {
        for number in 0.. {
            peer.answer("tools/list", page(number)).await;
        }
    };
    tokio::select! {
        listing = client.list() => listing,
        () = serve => unreachable!(),
    }
}

#[tokio::test]
async fn endless_paging_is_a_failure_that_keeps_what_came() {
    let tool = json!({"name": "a"});
    let circle = list_endlessly(|_| json!({"tools": [tool], "nextCursor": "same"})).await;
    let empty = list_endlessly(|page| json!({"tools": [], "nextCursor": page})).await;
    let full = list_endlessly(|page| json!({"tools": vec![&tool; 999], "nextCursor": page})).await;
    for (listing, kept, reason) in
        [(circle, 2, "circle"), (empty, 0, "2000 pages"), (full, 10_000, "10000 entries")]
    {
        assert_eq!(listing.items.len(), kept);
        assert!(listing.failures[0].reason.contains(reason), "{:?}", listing.failures);
    }
}

#[tokio::test]
async fn a_list_of_the_wrong_shape_is_a_failure() {
    for page in [json!(7), json!({}), json!({"tools": "none"}), json!({"tools": [7, {"name": 7}]})]
    {
        assert_eq!(list_endlessly(|_| page.clone()).await.failures.len(), 1, "{page}");
    }
}

#[tokio::test]
async fn endless_rounds_of_input_end_in_an_error() {
    let (client, mut peer) = modern().await;
    let (outcome, ()) = tokio::join!(client.request("tools/call", json!({}), LONG), async {
        for _ in 0..8 {
            peer.answer("tools/call", json!({"resultType": "input_required", "requestState": "s"}))
                .await;
        }
    });
    assert!(
        matches!(outcome, Outcome::Error(error) if error["message"].to_string().contains("8 rounds"))
    );
}
