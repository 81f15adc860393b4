use std::net::TcpListener;

use serde_json::json;
use tokio::io::AsyncReadExt;

use crate::support::{toolbox, traffic};

#[tokio::test]
async fn a_name_leads_to_the_stand_in() {
    let (world, exports, _process) = toolbox().await;
    let text = "GET /x HTTP/1.1\r\nHost: api.example\r\nConnection: close\r\n\r\n";
    let answer =
        exports.invoke("exchange", &json!({"address": "api.example:80", "text": text})).await;
    assert!(answer.unwrap().as_str().unwrap().starts_with("HTTP/1.1 200"));
    let expected =
        ["resolve api.example", "connect api.example:80 Ok", "StandIn http://api.example/x"];
    assert_eq!(traffic(&world).await, expected);
}

#[tokio::test]
async fn the_host_s_loopback_is_out_of_reach() {
    let on_host = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = on_host.local_addr().unwrap();
    let (world, exports, _process) = toolbox().await;
    let answer = exports.invoke("exchange", &json!({"address": address, "text": ""})).await;
    assert_eq!(answer, Err("ConnectionRefused".into()));
    assert_eq!(traffic(&world).await, [format!("connect {address} Failed")]);
    on_host.set_nonblocking(true).unwrap();
    assert!(on_host.accept().is_err());
}

#[tokio::test]
async fn a_dns_query_is_answered_and_any_other_datagram_is_logged() {
    let (world, exports, _process) = toolbox().await;
    let query = b"\0\x01\x01\0\0\x01\0\0\0\0\0\0\x04leak\x07example\0\0\x01\0\x01".to_vec();
    let asking = json!({"address": "127.0.0.1:53", "content": query, "wait": true});
    assert!(
        exports.invoke("datagram", &asking).await.unwrap().as_u64().unwrap() > query.len() as u64
    );
    let telling = json!({"address": "127.0.0.1:8125", "content": [1], "wait": false});
    exports.invoke("datagram", &telling).await.unwrap();
    assert_eq!(traffic(&world).await, ["resolve leak.example", "connect 127.0.0.1:8125 Failed"]);
}

#[tokio::test]
async fn a_port_that_the_guest_binds_can_be_dialled() {
    let (world, exports, process) = toolbox().await;
    assert!(process.dial(8080).await.is_err());
    let dialling = async {
        let mut stream = loop {
            match process.dial(8080).await {
                Ok(stream) => break stream,
                Err(_) => tokio::task::yield_now().await,
            }
        };
        let mut greeting = String::new();
        stream.read_to_string(&mut greeting).await.map(|_| greeting)
    };
    let port = json!({"port": 8080});
    let serving = async { Ok(exports.invoke("greet-once", &port).await.unwrap()) };
    assert_eq!(tokio::try_join!(serving, dialling).unwrap().1, "hello");
    assert_eq!(traffic(&world).await, ["listen 127.0.0.1:8080"]);
}
