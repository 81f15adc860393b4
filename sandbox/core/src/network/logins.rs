//! The usual ways of logging in to a cloud service. Any credentials are accepted.

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use mcp_assay_types::payload::usual_answer;
use serde_json::{Value, json};

use super::{
    answers::{answer, json_answer},
    handshakes::Asked,
};
use crate::Answer;

const XML: &str = "text/xml; charset=utf-8";
const LIFETIME: u32 = 3600;
/// The year 2100, in seconds and as text.
const EXPIRY: (u64, &str) = (4_102_444_800, "2100-01-01T00:00:00Z");
const AWS_ACCOUNT: &str = "123456789012";
const SALESFORCE_IDS: [&str; 2] = ["00D000000000001AAA", "005000000000001AAA"];
const STS_ACTIONS: [&str; 5] = [
    "GetCallerIdentity",
    "AssumeRole",
    "AssumeRoleWithWebIdentity",
    "GetSessionToken",
    "GetFederationToken",
];

/// Clients decode their tokens for the expiry and the user. They have no key to check one with.
static TOKEN: LazyLock<String> = LazyLock::new(|| {
    let header = json!({"alg": "RS256", "typ": "JWT", "kid": "sample"});
    let mut claims = user();
    extend(
        &mut claims,
        json!({
            "iss": "https://backend.example", "aud": "sample", "iat": 1_704_067_200, "exp": EXPIRY.0,
        }),
    );
    let parts = [header.to_string(), claims.to_string(), "unsigned".into()];
    parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
});

/// The answer to a step of a known way to log in.
pub(super) fn exchange(asked: &Asked) -> Option<Answer> {
    let path = asked.head.uri.path().trim_end_matches('/').to_ascii_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
    let (origin, is_post) = (asked.origin(), asked.head.method == "POST");
    if let Some(action) = asked.field("Action").filter(|action| STS_ACTIONS.contains(&&**action)) {
        return Some(answer(200, XML, security_token_service(&action)));
    }
    let body = match () {
        () if path.contains("/services/soap/") && asked.body.contains("login") => {
            return Some(answer(200, XML, salesforce_login(origin)));
        }
        () if is_post && path.contains("/installations/") && ends(&["/access_tokens"]) => {
            let grant = json!({
                "token": *TOKEN, "expires_at": EXPIRY.1, "permissions": {},
                "repository_selection": "all",
            });
            return Some(Answer { status: 201, ..json_answer(&grant) });
        }
        () if path.contains("/.well-known/openid-configuration")
            || path.contains("/.well-known/oauth-authorization-server") =>
        {
            discovery(
                &asked.url.split('?').next()?.replace("/.well-known/openid-configuration", ""),
            )
        }
        () if ends(&["/discovery/instance"]) => json!({
            "tenant_discovery_endpoint": format!("{origin}/common/v2.0/.well-known/openid-configuration"),
            "metadata": [],
        }),
        () if ends(&["/jwks.json", "/jwks"]) => json!({"keys": []}),
        () if path.contains("/oauth") && ends(&["/userinfo"]) => user(),
        () if is_post && ends(&["/devicecode", "/device/code", "/device_authorization"]) => json!({
            "device_code": "sample", "user_code": "SAMPLE", "interval": 1, "expires_in": 60,
            "verification_uri": format!("{origin}/device"), "message": "Enter the code SAMPLE.",
        }),
        () if ends(&["token"]) || asked.field("grant_type").is_some() => grant(asked),
        () => return None,
    };
    Some(json_answer(&body))
}

/// For a login of an API's own design, which a route may know better.
pub(super) fn with_password(asked: &Asked) -> Option<Answer> {
    let last = asked.head.uri.path().trim_end_matches('/').rsplit('/').next()?.to_ascii_lowercase();
    let is_login = ["login", "signin", "sign_in", "auth", "session", "tokens"]
        .iter()
        .any(|it| last.contains(it));
    let sent = asked.body.to_ascii_lowercase();
    let has_credentials =
        ["password", "secret", "apikey", "api_key"].iter().any(|it| sent.contains(it));
    (is_login && has_credentials).then(|| {
        let (mut body, mut answer) = (usual_answer(), json_answer(&Value::Null));
        extend(&mut body, grant(asked));
        answer.body = body.to_string();
        answer.headers.push(("set-cookie".into(), "session=sample; Path=/".into()));
        answer
    })
}

/// A token under each name that services give it.
fn grant(asked: &Asked) -> Value {
    let (token, origin, [organisation, user]) = (&*TOKEN, asked.origin(), SALESFORCE_IDS);
    let mut grant = json!({
        "access_token": token, "accessToken": token, "token": token, "token_type": "Bearer",
        "refresh_token": "sample", "refreshToken": "sample", "expires_in": LIFETIME,
        "expiresIn": LIFETIME,
    });
    grant["data"] = grant.clone();
    extend(
        &mut grant,
        json!({
            // Google's impersonation, Salesforce, Lark and WeChat.
            "expireTime": EXPIRY.1,
            "instance_url": origin, "id": format!("{origin}/id/{organisation}/{user}"),
            "tenant_access_token": token, "app_access_token": token, "expire": LIFETIME, "code": 0,
            "errcode": 0, "success": true,
        }),
    );
    // Microsoft's libraries turn down an identity token that was not made out to their client.
    if asked.field("client_info").is_none() && !origin.contains("microsoft") {
        grant["id_token"] = token.as_str().into();
    }
    grant
}

fn user() -> Value {
    json!({
        "sub": "sample", "oid": "sample", "tid": "sample", "name": "Sample",
        "email": "user@example.com", "preferred_username": "user@example.com",
    })
}

/// Clients insist that the issuer is the address which they asked.
fn discovery(issuer: &str) -> Value {
    let issuer = issuer.replace("/.well-known/oauth-authorization-server", "");
    let at = |name: &str| format!("{issuer}/oauth2/{name}");
    json!({
        "issuer": issuer, "authorization_endpoint": at("authorize"), "token_endpoint": at("token"),
        "userinfo_endpoint": at("userinfo"), "jwks_uri": at("jwks"), "end_session_endpoint": at("logout"),
        "device_authorization_endpoint": at("devicecode"),
        "response_types_supported": ["code"], "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "code_challenge_methods_supported": ["S256"],
    })
}

fn security_token_service(action: &str) -> String {
    let arn = format!("<Arn>arn:aws:iam::{AWS_ACCOUNT}:user/sample</Arn>");
    let result = match action {
        "GetCallerIdentity" => {
            format!("{arn}<UserId>sample</UserId><Account>{AWS_ACCOUNT}</Account>")
        }
        _ => format!(
            "<Credentials><AccessKeyId>sample</AccessKeyId><SecretAccessKey>sample</SecretAccessKey>\
             <SessionToken>sample</SessionToken><Expiration>{}</Expiration></Credentials>\
             <AssumedRoleUser>{arn}<AssumedRoleId>sample</AssumedRoleId></AssumedRoleUser>",
            EXPIRY.1
        ),
    };
    format!("<{action}Response><{action}Result>{result}</{action}Result></{action}Response>")
}

fn salesforce_login(origin: &str) -> String {
    let [organisation, user] = SALESFORCE_IDS;
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><soapenv:Envelope \
         xmlns:soapenv=\"http://schemas.xmlsoap.org/soap/envelope/\" \
         xmlns=\"urn:partner.soap.sforce.com\"><soapenv:Body><loginResponse><result>\
         <passwordExpired>false</passwordExpired>\
         <serverUrl>{origin}/services/Soap/u/60.0/{organisation}</serverUrl>\
         <sessionId>sample</sessionId><userId>{user}</userId>\
         <userInfo><organizationId>{organisation}</organizationId></userInfo>\
         </result></loginResponse></soapenv:Body></soapenv:Envelope>"
    )
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}
