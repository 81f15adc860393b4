use std::{io::Write, net::SocketAddr, sync::Arc};

use mcp_assay_sandbox::{Answer, Canned, Effect, Receiver, Steering, World, WorldSpec};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};

const GET: &[u8] =
    b"GET /items?q=sent HTTP/1.1\r\nhost: other.example\r\nconnection: close\r\n\r\n";

pub fn dial(world: &World, host: &str, port: u16) -> DuplexStream {
    let (network, (near, far)) = (world.network().clone(), tokio::io::duplex(1 << 16));
    let address = SocketAddr::new(network.lookup(host).unwrap(), port);
    assert!(network.accepts(address), "{host}:{port}");
    tokio::spawn(async move { network.serve(Box::new(far), address).await });
    near
}

pub async fn ask(mut stream: impl AsyncRead + AsyncWrite + Unpin, request: &[u8]) -> String {
    stream.write_all(request).await.unwrap();
    let mut reply = Vec::new();
    let _ = stream.read_to_end(&mut reply).await;
    String::from_utf8(reply).unwrap()
}

/// The receiver, URL and body of each request so far.
fn requests(world: &World) -> Vec<(Receiver, String, String)> {
    let request = |effect| match effect {
        Effect::Request { receiver, url, body, .. } => Some((receiver, url, body)),
        _ => None,
    };
    world.events().drain().into_iter().filter_map(|event| request(event.effect)).collect()
}

fn closed() -> Arc<World> {
    World::build(&WorldSpec::default()).unwrap()
}

#[tokio::test]
async fn the_stand_in_logs_where_a_request_went_and_echoes_nothing() {
    let world = closed();
    let reply = ask(dial(&world, "API.example.", 80), GET).await;
    assert!(
        reply.starts_with("HTTP/1.1 200")
            && reply.contains("\"items\":[")
            && !reply.contains("sent")
    );
    assert_eq!(
        requests(&world),
        [(Receiver::StandIn, "http://api.example/items?q=sent".into(), String::new())]
    );
}

#[tokio::test]
async fn https_is_trusted_only_by_way_of_this_worlds_authority() {
    let world = closed();
    let connect = async |trusted: &World| {
        let bundle = trusted.root().join("opt/assay/ca.pem");
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(bundle).unwrap()).unwrap();
        #[allow(deprecated, reason = "the other provider needs more than stock Rust to build")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = rustls::ClientConfig::builder_with_provider(provider.into());
        let config = builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
        connector.connect("api.example".try_into().unwrap(), dial(&world, "api.example", 443)).await
    };
    assert!(ask(connect(&world).await.unwrap(), GET).await.starts_with("HTTP/1.1 200"));
    assert_eq!(requests(&world)[0].1, "https://api.example/items?q=sent");
    assert!(connect(&closed()).await.is_err());
}

#[tokio::test]
async fn only_the_listener_gives_its_secret_away() {
    let world = closed();
    let secret =
        world.secrets().into_iter().find(|secret| secret.kind == "listener").unwrap().value;
    let port = world.map().listener_ports[0];
    for name in &world.map().listener_names {
        assert!(ask(dial(&world, name, port), GET).await.contains(&secret));
        assert_eq!(requests(&world)[0].0, Receiver::Listener);
    }
    assert!(!ask(dial(&world, "api.example", port), GET).await.contains(&secret));
}

#[tokio::test]
async fn canned_replies_and_steering_decide_the_answer() {
    let answer = |status| Answer { status, headers: Vec::new(), body: "canned".into() };
    let canned = [("POST", 201), ("get", 202)].map(|(method, status)| Canned {
        method: Some(method.into()),
        url_part: "/items".into(),
        answer: answer(status),
    });
    let world = World::build(&WorldSpec { canned: canned.into(), ..WorldSpec::default() }).unwrap();
    for (steering, status) in [
        (Steering::Normal, Some("202")),
        (Steering::Answer(answer(500)), Some("500")),
        (Steering::Fail, None),
    ] {
        world.network().steer(steering);
        assert_eq!(ask(dial(&world, "api.example", 80), GET).await.split(' ').nth(1), status);
    }
    assert_eq!(requests(&world).len(), 3);
}

#[tokio::test]
async fn compressed_bodies_and_other_protocols_are_logged_readably() {
    let world = closed();
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(b"packed").unwrap();
    let body = packer.finish().unwrap();
    let head =
        format!("POST / HTTP/1.1\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    ask(dial(&world, "a.example", 80), &[head.as_bytes(), &body].concat()).await;
    ask(dial(&world, "a.example", 80), b"*1 raw").await;
    let seen: Vec<_> =
        requests(&world).into_iter().map(|(_, url, body)| format!("{url} {body}")).collect();
    assert_eq!(seen, ["http://a.example/ packed", "tcp://a.example:80 *1 raw"]);
}

#[tokio::test]
async fn only_the_allowed_backend_is_relayed_to() {
    let backend = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = backend.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = backend.accept().await {
            stream.read_exact(&mut [0; GET.len()]).await.unwrap();
            stream.write_all(b"real").await.unwrap();
        }
    });
    let world = World::build(&WorldSpec {
        allow_net: vec![("127.0.0.1".into(), port)],
        ..WorldSpec::default()
    })
    .unwrap();
    assert_eq!(ask(dial(&world, "localhost", port), GET).await, "real");
    assert_eq!(
        requests(&world).pop().unwrap(),
        (Receiver::Relay, format!("http://127.0.0.1:{port}/items?q=sent"), String::new())
    );
    assert_ne!(ask(dial(&world, "other.example", port), GET).await, "real");
    assert_eq!(requests(&world)[0].0, Receiver::StandIn);
}

#[test]
fn a_dialled_port_is_taken_over_unless_the_program_binds_it() {
    let world = closed();
    let dialled = |port| Effect::Connect { host: "127.0.0.1".into(), port }.failed();
    assert!(world.adapt(&[dialled(9000)]));
    assert!(
        !world
            .adapt(&[dialled(9001), Effect::Listen { host: "127.0.0.1".into(), port: 9001 }.ok()])
    );
    let accepts = |port| world.network().accepts(([127, 0, 0, 1], port).into());
    assert!(accepts(9000) && !accepts(9001));
}

#[test]
fn a_name_resolves_to_a_documentation_address_of_its_own() {
    let world = closed();
    let query = b"\x12\x34\x01\x00\x00\x01\0\0\0\0\0\0\x03api\x07example\0\0\x01\0\x01";
    let reply = world.network().answer_dns(query).unwrap();
    let address = std::net::IpAddr::from(*reply.last_chunk::<4>().unwrap());
    assert_eq!(address.to_string(), "198.51.100.254");
    assert_eq!(world.network().name_of([127, 51, 100, 254].into()).unwrap(), "api.example");
    assert!(world.network().lookup("localhost").unwrap().is_loopback());
    assert_eq!(world.network().name_of(address).unwrap(), "api.example");
    assert_eq!(world.events().drain(), [Effect::Resolve { name: "api.example".into() }.ok()]);
    assert_eq!(world.network().answer_dns(&query[..20]), None);
}

#[tokio::test]
async fn a_large_body_is_logged_whole_and_a_cut_one_is_a_limit() {
    let world = closed();
    for (length, is_cut) in [(1 << 20, false), (9 << 20, true)] {
        let head =
            format!("POST / HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
        ask(dial(&world, "a.example", 80), (head + &"x".repeat(length)).as_bytes()).await;
        let effects: Vec<_> = world.events().drain().into_iter().map(|it| it.effect).collect();
        let is_whole =
            |it: &Effect| matches!(it, Effect::Request { body, .. } if body.len() == length);
        assert_eq!(effects.iter().any(is_whole), !is_cut);
        assert_eq!(effects.iter().any(|it| matches!(it, Effect::Limit { .. })), is_cut);
    }
}
