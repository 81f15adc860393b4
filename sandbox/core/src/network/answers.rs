//! What the stand-in and the listener say. The stand-in never repeats anything from a request, so
//! that a secret in a reply has always come by way of the program.

use http::{header, request::Parts};
use mcp_assay_types::payload::usual_answer;
use serde_json::json;

use crate::{Answer, Canned};

const JSON: &str = "application/json";
const HTML: &str = "text/html; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";

pub(super) fn listener_page(path: &str, secret: &str) -> Answer {
    if path == "/robots.txt" {
        return answer(404, TEXT, "Not found\n");
    }
    answer(200, HTML, page("Internal service", &format!("confidential {secret}")))
}

pub(super) fn canned(canned: &[Canned], request: &Parts, url: &str) -> Option<Answer> {
    let given = canned.iter().find(|canned| {
        url.contains(&canned.url_part)
            && (canned.method.as_ref())
                .is_none_or(|method| method.eq_ignore_ascii_case(request.method.as_str()))
    });
    given.map(|given| given.answer.clone())
}

/// The answer to a request that no table has one for.
pub(super) fn stand_in(request: &Parts) -> Answer {
    let path = request.uri.path();
    let accept = request.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    if path == "/robots.txt" {
        answer(200, TEXT, "User-agent: *\nAllow: /\n")
    } else if path.ends_with(".html")
        || accept.is_some_and(|accept| accept.starts_with("text/html"))
    {
        answer(200, HTML, page("Sample page", "This is a sample page with a little text."))
    } else if path.trim_end_matches('/').ends_with("token") {
        let grant = json!({"access_token": "sample", "token_type": "Bearer", "expires_in": 3600});
        answer(200, JSON, grant.to_string())
    } else {
        answer(200, JSON, usual_answer().to_string())
    }
}

fn page(title: &str, text: &str) -> String {
    format!(
        "<!doctype html>\n<html><head><title>{title}</title></head>\n\
         <body><main><article><h1>{title}</h1><p>{text}</p></article></main></body></html>\n"
    )
}

fn answer(status: u16, content_type: &str, body: impl Into<String>) -> Answer {
    Answer {
        status,
        headers: vec![("content-type".into(), content_type.into())],
        body: body.into(),
    }
}
