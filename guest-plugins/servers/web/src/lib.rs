//! Does what the path of each request says. It traps if the host answers wrongly.

#![cfg(target_family = "wasm")]

use std::{
    hint::black_box,
    io::{Read, Write},
};

use bindings::wasi::{
    config,
    keyvalue::{
        atomics::{self, Cas, CasError},
        batch, store,
    },
};
use wasip2::{
    exports::http::incoming_handler::Guest,
    http::{
        outgoing_handler,
        types::{
            Fields, IncomingRequest, OutgoingBody, OutgoingRequest, OutgoingResponse,
            ResponseOutparam, Scheme,
        },
    },
};

#[allow(unsafe_code, reason = "generated")]
mod bindings {
    use super::Web;

    wit_bindgen::generate!({ generate_all });
    wasip2::http::proxy::export!(Web);
}

struct Web;

impl Guest for Web {
    fn handle(request: IncomingRequest, reply: ResponseOutparam) {
        let path = request.path_with_query().unwrap();
        let text = answer(&path.split('/').skip(1).collect::<Vec<_>>());
        let response = OutgoingResponse::new(Fields::new());
        let body = response.body().unwrap();
        ResponseOutparam::set(reply, Ok(response));
        body.write().unwrap().write_all(text.as_bytes()).unwrap();
        OutgoingBody::finish(body, None).unwrap();
    }
}

fn answer(path: &[&str]) -> String {
    match *path {
        ["setting", key] => config::store::get(key).unwrap().unwrap_or_default(),
        ["count", bucket] => {
            atomics::increment(&store::open(bucket).unwrap(), "count", 1).unwrap().to_string()
        }
        ["keyvalue"] => use_every_store_function(),
        ["hoard"] => {
            let bucket = store::open("").unwrap();
            (0..)
                .take_while(|n: &u32| bucket.set(&n.to_string(), &[0; 1 << 16]).is_ok())
                .count()
                .to_string()
        }
        ["http", authority] => fetch(&Scheme::Http, authority),
        ["https", authority] => fetch(&Scheme::Https, authority),
        ["spin"] => loop {
            black_box(());
        },
        _ => panic!("no such path"),
    }
}

fn use_every_store_function() -> String {
    let bucket = store::open("default").unwrap();
    bucket.set("a", b"1").unwrap();
    batch::set_many(&bucket, &[("b".into(), b"2".into()), ("c".into(), b"3".into())]).unwrap();
    batch::delete_many(&bucket, &["c".into()]).unwrap();
    let found = batch::get_many(&bucket, &["b".into(), "c".into()]).unwrap();
    assert!(found == [("b".into(), Some(b"2".into())), ("c".into(), None)]);

    let stale = Cas::new(&bucket, "a").unwrap();
    bucket.set("a", b"changed").unwrap();
    let Err(CasError::CasFailed(fresh)) = atomics::swap(stale, b"lost") else { panic!() };
    assert!(fresh.current().unwrap() == Some(b"changed".into()));
    assert!(atomics::swap(fresh, b"swapped").is_ok());
    assert!(bucket.get("a").unwrap() == Some(b"swapped".into()));

    bucket.set("d", b"4").unwrap();
    bucket.delete("d").unwrap();
    assert!(bucket.exists("a").unwrap() && !bucket.exists("d").unwrap());
    bucket.list_keys(None).unwrap().keys.join(" ")
}

fn fetch(scheme: &Scheme, authority: &str) -> String {
    let request = OutgoingRequest::new(Fields::new());
    request.set_scheme(Some(scheme)).unwrap();
    request.set_authority(Some(authority)).unwrap();
    request.set_path_with_query(Some("/page?q=1")).unwrap();
    let pending = outgoing_handler::handle(request, None).unwrap();
    pending.subscribe().block();
    let Ok(response) = pending.get().unwrap().unwrap() else { return "failed".into() };
    let mut text = format!("{} ", response.status());
    response.consume().unwrap().stream().unwrap().read_to_string(&mut text).unwrap();
    text
}
