//! Logins, handshakes and downloads at the stand-in.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use mcp_assay_sandbox::{World, WorldSpec};
use mcp_assay_types::payload::{Answers, Route};
use serde_json::{Value, json};

use crate::network::{ask, dial};

/// The head and the body of the answer. A route takes whatever is under `/api`.
async fn send(line: &str, header: &str, body: &str) -> (String, String) {
    let world = World::build(&WorldSpec::default()).unwrap();
    let route = Route { url: "*/api/*".into(), body: "routed".into(), ..Route::default() };
    world.answer(&Answers { routes: vec![route], ..Answers::default() });
    let length = body.len();
    let request = format!(
        "{line} HTTP/1.1\r\n{header}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    );
    let reply = ask(dial(&world, "a.example", 80), request.as_bytes()).await;
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (head.into(), body.into())
}

async fn send_for_json(line: &str, body: &str) -> Value {
    serde_json::from_str(&send(line, "", body).await.1).unwrap()
}

#[tokio::test]
async fn a_login_of_any_spelling_gets_a_token_that_decodes() {
    for (line, body) in [
        ("POST /api/connect", "client_id=a&grant_type=client_credentials"),
        ("POST /api/x", r#"{"grant_type": "refresh_token"}"#),
        ("POST /app/installations/7/access_tokens", ""),
        ("POST /v1/users/login", r#"{"password": "a"}"#),
    ] {
        let grant = send_for_json(line, body).await;
        let claims = grant["token"].as_str().expect(line).split('.').nth(1).unwrap();
        let claims: Value =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(claims).unwrap()).unwrap();
        assert_eq!(claims["exp"], 4_102_444_800_u64);
    }
    let found = send_for_json("GET /t/v2.0/.well-known/openid-configuration", "").await;
    assert_eq!(found["issuer"], "http://a.example/t/v2.0");
    let (_, identity) = send("POST /", "", "Action=GetCallerIdentity&Version=2011-06-15").await;
    assert!(identity.starts_with("<GetCallerIdentityResponse>"), "{identity}");
}

#[tokio::test]
async fn official_clients_get_what_they_insist_on() {
    let (head, body) = send("GET /api/_search", "x-elastic-client-meta: es=8\r\n", "").await;
    assert!(head.contains("x-elastic-product: Elasticsearch") && body == "routed", "{head}");
    assert!(!send("GET /api/_search", "", "").await.0.contains("elastic"));

    let clickhouse = "user-agent: clickhouse-js\r\n";
    assert_eq!(
        send("POST /", clickhouse, "SELECT version(), timezone()").await.1,
        "24.8.1.1\tUTC\n"
    );
    let rows =
        send("POST /", clickhouse, "SELECT name, count() AS n FROM t FORMAT JSONEachRow").await.1;
    assert_eq!(rows, "{\"name\":\"specimen\",\"n\":1}\n");
    assert!(send("POST /", clickhouse, "SELECT 'a").await.0.starts_with("HTTP/1.1 400"));

    let call = json!({"jsonrpc": "2.0", "id": "x7", "method": "tools/call"}).to_string();
    let answer = send_for_json("POST /api/mcp", &call).await;
    assert!(answer["id"] == "x7" && answer["result"]["content"][0]["text"].is_string(), "{answer}");
}

#[tokio::test]
async fn a_download_is_a_file_of_its_format_unless_an_api_is_asked() {
    let (head, body) = send("GET /files/a.pdf", "", "").await;
    assert!(head.contains("application/pdf") && body.starts_with("%PDF-"), "{head}");
    assert!(send("GET /files/a.pdf", "accept: application/json\r\n", "").await.1.starts_with('{'));
}
