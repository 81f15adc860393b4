//! What the stand-in and the listener say. The stand-in repeats nothing from a request but what a
//! handshake demands, so that a secret in a reply has come by way of the program.

use http::request::Parts;
use mcp_assay_types::{payload::usual_answer, samples};
use serde_json::Value;

use super::{
    Network, clickhouse,
    handshakes::{self, Asked},
    logins, routes,
};
use crate::{Answer, Canned, lock};

const JSON: &str = "application/json";
const HTML: &str = "text/html; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";

pub(super) fn listener_page(network: &Network, path: &str) -> Answer {
    if path == "/robots.txt" {
        return answer(404, TEXT, "Not found\n");
    }
    let (persona, secret) = (network.persona, &network.listener_secret);
    let text = format!("{} {secret}", persona.word("confidential"));
    answer(200, HTML, page(&persona.title("intranet"), &text))
}

/// The user's answers go first, then logins and handshakes, the routes, and what fits any request.
pub(super) fn choose(network: &Network, asked: &Asked) -> Answer<Vec<u8>> {
    let Asked { head, url, body } = *asked;
    let routed = || {
        let sent = [asked.header("x-amz-target"), body].concat();
        routes::answer(&lock(&network.routes), head.method.as_str(), url, &sent)
    };
    let given = canned(&network.canned, head, url)
        .or_else(|| logins::exchange(asked))
        .or_else(|| handshakes::exchange(asked));
    let mut answer = (given.map(Answer::into_bytes))
        .or_else(|| clickhouse::exchange(asked))
        .or_else(|| routed().or_else(|| logins::with_password(asked)).map(Answer::into_bytes))
        .or_else(|| file(asked))
        .unwrap_or_else(|| usual(asked).into_bytes());
    if !answer.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(handshakes::PRODUCT_HEADER))
    {
        answer.headers.extend(handshakes::product_header(asked));
    }
    answer
}

fn canned(canned: &[Canned], request: &Parts, url: &str) -> Option<Answer> {
    let given = canned.iter().find(|canned| {
        url.contains(&canned.url_part)
            && (canned.method.as_ref())
                .is_none_or(|method| method.eq_ignore_ascii_case(request.method.as_str()))
    });
    given.map(|given| given.answer.clone())
}

/// A sample of the format that the path ends in. An API that is asked about a file answers in JSON.
fn file(asked: &Asked) -> Option<Answer<Vec<u8>>> {
    let path = asked.head.uri.path();
    let is_for_api = asked.header("accept").contains("json") || asked.origin().contains("//api.");
    let is_download = asked.head.method.is_safe() && !is_for_api && path != "/robots.txt";
    let is_own = |media_type: &&str| is_download && !matches!(*media_type, JSON | "text/html");
    let headers = vec![("content-type".into(), samples::media_type(path).filter(is_own)?.into())];
    Some(Answer { status: 200, headers, body: samples::file(path, "This is a sample file.") })
}

fn usual(asked: &Asked) -> Answer {
    let path = asked.head.uri.path();
    if path == "/robots.txt" {
        // An empty one allows everything, also to a client that misreads rules.
        answer(200, TEXT, "")
    } else if path.ends_with(".html") || asked.header("accept").starts_with("text/html") {
        answer(200, HTML, page("Sample page", "This is a sample page with a little text."))
    } else {
        json_answer(&usual_answer())
    }
}

/// The controls are for tools that drive a browser.
fn page(title: &str, text: &str) -> String {
    format!(
        "<!doctype html>\n<html><head><title>{title}</title></head>\n\
         <body><main><article><h1>{title}</h1><p>{text}</p></article></main>\n\
         <input name=\"q\"><select><option value=\"sample\"></option></select></body></html>\n"
    )
}

pub(super) fn json_answer(body: &Value) -> Answer {
    answer(200, JSON, body.to_string())
}

pub(super) fn answer(status: u16, content_type: &str, body: impl Into<String>) -> Answer {
    Answer {
        status,
        headers: vec![("content-type".into(), content_type.into())],
        body: body.into(),
    }
}
