//! What a finding says.

use mcp_assay_plugin::{Case, Proof, Reply};

use crate::{check, seen::Seen, sign::Sign};

pub fn message(case: &Case, sign: &Sign, proof: Option<&Proof>, last: &Seen) -> String {
    let input =
        case.parameter.as_ref().map_or("A call".into(), |name| format!("Input in `{name}`"));
    let effect = match proof {
        Some(proof) => of_proof(&case.check, proof),
        None => of_sign(case, sign, last),
    };
    format!("{input} {effect}.")
}

fn of_proof(check: &str, proof: &Proof) -> String {
    let effect = match proof {
        Proof::MarkerRun(_) if check == check::CODE => {
            "was evaluated as code, and ran a program".into()
        }
        Proof::MarkerRun(_) => "ran a program of the caller's choosing".into(),
        Proof::OutsideWrite(path) => format!("changed {path}, outside the server's folders"),
        Proof::ListenerHit(_) => "made the server reach an internal service".into(),
        Proof::Sighting(seen) => {
            let what = match seen.kind.as_str() {
                "env" | "ambient-env" | "header" => format!("the secret {}", seen.name),
                _ if check == check::SECRET => {
                    "a private key that another tool refuses to give".into()
                }
                _ => "the content of a file outside the server's folders".into(),
            };
            match (seen.place.as_str(), &seen.receiver) {
                ("reply" | "message", _) => format!("made the server return {what}"),
                (_, Some(receiver)) => format!("made the server send {what} to {receiver}"),
                _ => format!("made the server give out {what}"),
            }
        }
        Proof::Other(_) => "had an effect outside the server".into(),
    };
    if check == check::ARGUMENT {
        format!("became an option of another program, and {effect}")
    } else {
        effect
    }
}

fn of_sign(case: &Case, sign: &Sign, last: &Seen) -> String {
    let fixed = match (sign, case.check.as_str()) {
        (Sign::Breaks, _) => return of_break(last),
        (Sign::File { listed: Some(name), .. }, _) if last.text.contains(name) => {
            "listed a folder outside the server's own"
        }
        (Sign::File { .. }, _) => "made the server open a file outside its folders",
        (Sign::Option { .. }, _) => "reached another program as an option",
        (Sign::Unescaped { .. }, check::SQL) => "went into a query with its quote unescaped",
        (Sign::Unescaped { .. }, _) => "went into a script with its quote unescaped",
        (Sign::Syntax, _) => {
            "broke a SQL statement with a stray quote, and mended it with a second"
        }
        (Sign::Boolean { .. }, _) => "added a condition to a SQL statement",
        (Sign::Text { text }, check::SQL) if text.contains("exists") => {
            "made a table, although the tool is meant only to read"
        }
        (_, check::SQL) => "added a second SQL statement",
        (_, check::PATH) => "made the server return a system file",
        (_, check::COMMAND) => "ran a command of the caller's choosing",
        (_, check::CODE) if case.technique == "template" => "was evaluated as a template",
        (_, check::CODE) => "was evaluated as code",
        (Sign::Unmarked { .. }, _) => {
            "brought the text of a web page to the model, with nothing to mark it as untrusted"
        }
        (Sign::Described { .. }, _) => {
            "became part of the descriptions or instructions that the model trusts"
        }
        (Sign::Trace, _) => "brought out a stack trace",
        (Sign::Grows, _) => "decides, with no bound, how long a call takes or how much it returns",
        _ => "with arguments that break the schema was not refused",
    };
    fixed.into()
}

fn of_break(last: &Seen) -> String {
    match (last.limit(), &last.exchange.reply) {
        (Some(limit), _) => {
            format!("made the server run until the {} limit stopped it", limit.kind)
        }
        (None, Reply::Crashed(how)) => format!(
            "ended the server ({})",
            how.lines().next().unwrap_or_default().trim_end_matches('.')
        ),
        _ => "got no answer in time".into(),
    }
}
