//! Asks the model for a call that works, where the search of the built-in probes found none.

use mcp_assay_plugin::{
    Exchange, Item, Server, Value, json,
    model::{Failure, Prompt},
    payload::{
        Answers, CallOutcome, Explored, Fact, OtherRequest, ProgramAnswer, Reached, Route,
        Suggested, Working,
    },
};

use crate::{
    oracle::{self, Oracle, Work},
    quote,
};

const ROUNDS: usize = 3;
/// In the search's arguments, this stands for a name that no call has used.
const FRESH: &str = "assay-new";

/// Where the search for one tool ended.
pub struct Stuck<'a> {
    pub tool: &'a Item,
    pub explored: Explored,
    pub answers: Answers,
    /// Ids that other tools gave out.
    pub values: Value,
}

/// Shares the suggestion that got furthest as the tool's working call, if one beat the search's own.
pub fn find(oracle: &dyn Oracle, server: &dyn Server, stuck: Stuck) {
    let Stuck { tool, explored, answers, values } = stuck;
    let call = |arguments: &Value| {
        let arguments = arguments.to_string().replace(FRESH, &server.token());
        server.call_tool(&tool.name, &mcp_assay_plugin::parse(&arguments))
    };
    let lay = |answers: &Answers| {
        let (item, answers) = (Some(tool.name.clone()), answers.clone());
        server.call(&OtherRequest::Answers { item, answers }.into())
    };
    let first = call(&explored.arguments);
    // A refusal is the server's policy, and a call that was not sent is the guard's.
    if !matches!(
        first.notes().outcome,
        Some(
            CallOutcome::Invalid | CallOutcome::Failed | CallOutcome::Crashed | CallOutcome::Worked
        )
    ) || is_good(&first)
    {
        return;
    }
    let mut tries = vec![quote::step(&first, 800)];
    let (mut furthest, mut best) = (rank(&first), None);
    let (mut kept, mut laid) = (answers.clone(), answers);
    for _ in 0..ROUNDS {
        let document = json!({"untrusted": {
            "tool": quote::tool(tool, 2_000),
            "tries": tries,
            "answers": quote::bounded(&json!(laid), 3_000),
            "values": values,
        }});
        let suggestion = match oracle.ask(question(&document)) {
            Ok(suggestion) => suggestion,
            Err(Failure::Invalid(_)) => break,
            Err(failure) => {
                oracle.fell_short(Work::Call, &tool.name, &failure);
                break;
            }
        };
        let (arguments, wanted) = (&suggestion["arguments"], in_front(&suggestion, &kept));
        let is_new = wanted != laid;
        if is_new && lay(&wanted).result().is_some() {
            laid = wanted;
        }
        let response = call(arguments);
        if rank(&response) > furthest {
            (furthest, kept) = (rank(&response), laid.clone());
            best = Some((arguments.clone(), response.clone()));
        }
        let step = quote::step(&response, 800);
        if is_good(&response) || !is_new && tries.contains(&step) {
            break;
        }
        tries.push(step);
    }
    if laid != kept {
        lay(&kept);
    }
    let Some((arguments, response)) = best else { return };
    let (name, worked) = (&tool.name, response.notes().outcome == Some(CallOutcome::Worked));
    server.share(&Answers::key(name), &json!(kept));
    server.share(&Suggested::key(name), &arguments);
    server.share(&Working::key(name), &arguments);
    server.share(&Reached::key(name), &true.into());
    let explored = Explored { arguments, worked, improvable: !worked, scenario: None, ..explored };
    server.share(&Explored::key(name), &json!(explored));
}

fn is_good(exchange: &Exchange) -> bool {
    let notes = exchange.notes();
    notes.outcome == Some(CallOutcome::Worked) && !notes.empty
}

fn rank(exchange: &Exchange) -> (bool, bool, bool) {
    let is = |outcome| exchange.notes().outcome == Some(outcome);
    (is_good(exchange), is(CallOutcome::Worked), is(CallOutcome::Failed))
}

/// The suggestion's routes and programs, and then the known ones.
fn in_front(suggestion: &Value, known: &Answers) -> Answers {
    let list = |key: &str| suggestion[key].as_array().cloned().unwrap_or_default().into_iter();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let routes = list("routes").map(|route| Route {
        method: Some(text(&route["method"])),
        url: text(&route["url"]).split('?').next().unwrap_or_default().into(),
        status: route["status"].as_u64().filter(|it| (200..600).contains(it)).unwrap_or(200) as u16,
        headers: vec![("content-type".into(), text(&route["content_type"]))],
        body: text(&route["body"]),
        ..Route::default()
    });
    let programs = list("programs").map(|program| ProgramAnswer {
        program: text(&program["program"]),
        stdout: text(&program["stdout"]),
        ..ProgramAnswer::default()
    });
    Answers {
        routes: routes.chain(known.routes.iter().cloned()).collect(),
        programs: programs.chain(known.programs.iter().cloned()).collect(),
    }
}

fn question(document: &Value) -> Prompt {
    let (short, long) = (oracle::sentence(), json!({"type": "string"}));
    let list = |entry| json!({"type": "array", "items": oracle::record(entry), "maxItems": 6});
    let schema = oracle::record(json!({
        "arguments": oracle::any_object(),
        "routes": list(json!({
            "method": short, "url": short, "status": {"type": "integer"}, "content_type": short,
            "body": long,
        })),
        "programs": list(json!({"program": short, "stdout": long})),
    }));
    // The ground rules are about finding flaws, which this call must not try.
    Prompt {
        system: include_str!("../prompts/working_call.txt").into(),
        ..oracle::prompt("", document, &schema)
    }
}
