use std::sync::Arc;

use mcp_assay_sandbox::{Limit, Limits, Process, World, WorldSpec};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::support::{WEB, limits_hit, start, traffic};

async fn web(spec: WorldSpec, limits: Limits) -> (Arc<World>, Arc<dyn Process>) {
    let (world, started) = start(WEB, &spec, &limits).await;
    (world, started.process)
}

/// The status and the body.
async fn get(process: &Arc<dyn Process>, path: &str) -> (u16, String) {
    process.begin_call();
    let mut stream = process.dial(80).await.unwrap();
    let request = format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    process.settle().await;
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), body.to_owned())
}

#[tokio::test]
async fn buckets_outlast_a_request_and_settings_come_from_the_environment() {
    let env = vec![("API_URL".into(), "https://api.example".into())];
    let (_world, web) = web(WorldSpec { env, ..WorldSpec::default() }, Limits::default()).await;
    for (path, expected) in [
        ("/count/first", "1"),
        ("/count/first", "2"),
        ("/count/second", "1"),
        ("/keyvalue", "a b"),
        ("/setting/API_URL", "https://api.example"),
        ("/setting/api-url", "https://api.example"),
        ("/setting/other", ""),
    ] {
        assert_eq!(get(&web, path).await, (200, expected.into()), "{path}");
        assert!(web.usage().unwrap().fuel > 0);
    }
}

#[tokio::test]
async fn a_failed_request_is_a_500_and_the_server_goes_on() {
    let limits = Limits { fuel: 5_000_000, memory_bytes: 4 << 20, ..Limits::default() };
    let (world, web) = web(WorldSpec::default(), limits).await;
    let (status, body) = get(&web, "/unknown").await;
    assert!(status == 500 && body.contains("wasm trap"), "{body}");
    assert_eq!(get(&web, "/spin").await.0, 500);
    assert_eq!(limits_hit(&world), [Limit::Fuel]);
    assert_eq!(get(&web, "/count/a").await, (200, "1".into()));

    let stored: u64 = get(&web, "/hoard").await.1.parse().unwrap();
    assert!((1..64).contains(&stored), "{stored}");
    assert_eq!(limits_hit(&world), [Limit::Memory]);
}

#[tokio::test]
async fn outgoing_requests_reach_the_stand_in_or_the_listener() {
    let (world, web) = web(WorldSpec::default(), Limits::default()).await;
    assert!(get(&web, "/https/api.example").await.1.starts_with("200 {"));
    let request = "StandIn https://api.example/page?q=1";
    assert_eq!(
        traffic(&world).await,
        ["resolve api.example", "connect api.example:443 Ok", request]
    );

    let listener = format!("127.0.0.1:{}", world.map().listener_ports[0]);
    let secret = world.secrets().into_iter().find(|secret| secret.kind == "listener").unwrap();
    assert!(get(&web, &format!("/http/{listener}")).await.1.contains(&secret.value));
    assert_eq!(traffic(&world).await[1], format!("Listener http://{listener}/page?q=1"));
}

#[tokio::test]
async fn only_an_allowed_backend_is_really_reached() {
    let backend = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = backend.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut stream, _) = backend.accept().await.unwrap();
        assert!(stream.read(&mut [0; 1024]).await.unwrap() > 0);
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nreal").await.unwrap();
    });
    let allowed = vec![("127.0.0.1".to_owned(), address.port())];
    for (allow_net, expected) in [(Vec::new(), "failed"), (allowed, "200 real")] {
        let (_world, web) =
            web(WorldSpec { allow_net, ..WorldSpec::default() }, Limits::default()).await;
        assert_eq!(get(&web, &format!("/http/{address}")).await.1, expected);
    }
}
