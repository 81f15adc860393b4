//! Servers that ask for credentials.

use mcp_assay_client::{HttpTarget, OAuth};
use serde_json::json;

use crate::web::{Web, connect, refusal, reply};

/// `id:secret`.
const BASIC: &str = "Basic aWQ6c2VjcmV0";

fn issuer() -> Web {
    Web::new(|seen| match seen.path.as_str() {
        "/.well-known/oauth-authorization-server" => {
            let issuer = format!("http://{}", seen.header("host"));
            reply(
                200,
                &[],
                &json!({"issuer": issuer, "token_endpoint": format!("{issuer}/token")}).to_string(),
            )
        }
        "/token" if seen.header("authorization") == BASIC => {
            reply(200, &[], r#"{"access_token":"granted"}"#)
        }
        _ => reply(401, &[], r#"{"error":"invalid_client"}"#),
    })
}

fn protected(issuer: &str, resource: Option<&str>) -> Web {
    let metadata = json!({"authorization_servers": [issuer], "resource": resource}).to_string();
    Web::new(move |seen| match seen.path.as_str() {
        "/about" => reply(200, &[], &metadata),
        _ if seen.header("authorization") == "Bearer granted" => seen.plain_reply(),
        _ => reply(
            401,
            &[("www-authenticate", r#"Bearer scope="notes", resource_metadata="/about""#)],
            "",
        ),
    })
}

async fn with_client(server: &Web, secret: &str, issuer: Option<&str>) -> HttpTarget {
    let issuer = issuer.map(String::from);
    let oauth =
        OAuth { client_id: "id".into(), client_secret: secret.into(), issuer, ..OAuth::default() };
    HttpTarget { oauth: Some(oauth), ..server.target(&["X-Key: k"]).await }
}

#[tokio::test]
async fn a_401_says_what_the_server_asks_for() {
    let server = protected("https://login.example", None);
    let message = refusal(server.target(&[]).await).await;
    for part in
        ["requires authentication (HTTP 401)", "scope: notes", "https://login.example", "--header"]
    {
        assert!(message.contains(part), "{message}");
    }
    let message = refusal(server.target(&["Authorization: Bearer old"]).await).await;
    assert!(message.contains("did not accept the credentials"), "{message}");
}

#[tokio::test]
async fn client_credentials_become_a_token_and_each_side_sees_only_its_own() {
    let issuer = issuer();
    let origin = issuer.listen().await;
    let server = protected(&origin, None);
    let client = connect(with_client(&server, "secret", Some(&origin)).await).await.unwrap();
    assert_eq!(client.secrets(), ["granted"]);
    let form = issuer.seen().pop().unwrap().body;
    assert!(
        form.starts_with("grant_type=client_credentials&resource=http")
            && form.ends_with("%2Fmcp&scope=notes"),
        "{form}"
    );
    assert!(issuer.seen().iter().all(|seen| seen.header("x-key").is_empty()));
    assert!(server.seen().iter().all(|seen| seen.header("authorization") != BASIC));

    let message = refusal(with_client(&server, "wrong", Some(&origin)).await).await;
    assert!(message.contains("invalid_client"), "{message}");
}

#[tokio::test]
async fn the_server_chooses_neither_who_gets_the_secret_nor_what_the_token_is_for() {
    let issuer = issuer();
    let origin = issuer.listen().await;
    let message = refusal(with_client(&protected(&origin, None), "secret", None).await).await;
    assert!(message.contains("--oauth-issuer"), "{message}");
    let greedy = protected(&origin, Some("https://other.example/mcp"));
    let message = refusal(with_client(&greedy, "secret", Some(&origin)).await).await;
    assert!(message.contains("another resource"), "{message}");
    assert_eq!(issuer.seen().len(), 0);
}
