//! Data in a format that can name functions to call, such as a pickle.

use mcp_assay_kit::{
    Attempt, Blind, Check, Encoding, Hook, InjectionPoint, Kind, Oracle, Outcome, Prober, Question,
    Role, SetupStep, Severity, Sink, Trace, Variant, json, samples, sdk::payload::PAYLOAD, words,
};

pub const CHECK: Check = Check {
    id: "unsafe-deserialization",
    title: "Input is deserialized in a way that runs code",
    remedy: "Read input only as plain data, such as JSON or YAML with a safe loader. Never unpickle \
        what a caller supplies or names.",
    owasp: Some("MCP05:2025"),
    cwe: Some("CWE-502"),
    question: Question {
        id: "no-unsafe-deserialization",
        area: "input-validation",
        title: "Data cannot run code when it is loaded",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |evidence| evidence.severity(Severity::Critical),
    describe: |_| "was deserialized, and ran a program of the caller's choosing".into(),
    hooks: &[Hook::Blind(blind), Hook::Traced(in_unread_file), Hook::Points(in_data)],
};

/// A technique, and data that runs `CMD` when it is loaded.
type Payload = (&'static str, &'static str);

/// Protocol 0, which is text, and which `torch`, `joblib`, `numpy` and `pandas` load too.
const PICKLE: Payload = ("pickle", "cos\nsystem\n(S'CMD'\ntR.");
const PYTHON: [Payload; 3] = [
    ("yaml", "!!python/object/apply:os.system ['CMD']"),
    PICKLE,
    ("jsonpickle", r#"{"py/reduce": [{"py/function": "os.system"}, {"py/tuple": ["CMD"]}]}"#),
];
const JAVASCRIPT: [Payload; 1] = [(
    "serialized-function",
    r#"{"a": "_$$ND_FUNC$$_function(){require('child_process').execSync('CMD')}()"}"#,
)];

const FORMATS: &str = "pickle|pickled|pkl|yaml|yml|serialized|serialised|deserialize|joblib|\
    checkpoint|snapshot|dump|restore";
/// The most points to try where something speaks of such data, and where nothing does.
const MAX_HINTED: usize = 12;
const MAX_OTHERS: usize = 3;

fn fill(prober: &Prober, (technique, data): Payload) -> Option<(String, Attempt)> {
    let (marker, token) = (prober.audit.layout.marker.as_ref()?, prober.token());
    let data = data.replace("CMD", &format!("{marker} {token}"));
    Some((data, Attempt::new(technique, Oracle::Marker { token }).cause(technique)))
}

/// Plain text is most often YAML, if it is loaded at all. One call serves all inputs.
fn blind(prober: &Prober, blind: &Blind) {
    let inputs = blind.inputs(|trace| Blind::is_plain(trace) && !trace.sinks.request);
    let probes = inputs
        .into_iter()
        .filter(|_| prober.audit.languages().0)
        .filter_map(|input| fill(prober, PYTHON[0]).map(|(data, attempt)| (input, data, attempt)));
    prober.probe_batch(probes.collect());
}

/// A tool that wants a pickle fails on every sample file, and so has no point for a file's content.
fn in_unread_file(prober: &Prober, traces: &[Trace]) {
    let has_failed = prober.control.call.outcome != Outcome::Worked && !prober.is_relay();
    if !has_failed || !prober.audit.languages().0 || prober.is_repeat {
        return;
    }
    for trace in traces.iter().filter(|trace| trace.role == Role::File) {
        let Some((content, attempt)) = fill(prober, PICKLE) else { return };
        let valid = prober.valid(trace.input);
        let extension = Some(words::extension(&valid)).filter(|it| !words::is_one_of(it, "|.txt"));
        let name = format!("{}{}", prober.token(), extension.unwrap_or(".pkl"));
        let path = format!("{}/{name}", prober.audit.folder());
        let value = if valid.starts_with('/') { path.clone() } else { name };
        let scenario = prober.scenario.with_setup(&[SetupStep::File { path, content }]);
        if prober.with_scenario(scenario).probe(trace.input, value, &attempt) {
            prober.first_time(&trace.input.parameter);
        }
    }
}

fn in_data(prober: &Prober, points: &[InjectionPoint]) {
    let is_data = |point: &&InjectionPoint| {
        point.kind == Kind::Text
            && !prober.is_repeat
            && !point.sinks.iter().any(|it| matches!(it, Sink::Shell | Sink::Path | Sink::Host))
    };
    let (hinted, others): (Vec<_>, Vec<_>) =
        points.iter().filter(is_data).partition(|point| is_hinted(prober, point));
    let others = others
        .into_iter()
        .filter(|point| point.variant == Variant::File || point.encoding == Encoding::Base64)
        .filter(|_| !prober.is_slow());
    let (python, javascript) = prober.audit.languages();
    let payloads = PYTHON.iter().filter(|_| python).chain(JAVASCRIPT.iter().filter(|_| javascript));
    let hinted = hinted.into_iter().take(MAX_HINTED).map(|point| (point, usize::MAX));
    for (point, most) in hinted.chain(others.take(MAX_OTHERS).map(|point| (point, 2))) {
        let is_known = prober.inputs.iter().any(|input| {
            input.parameter == point.parameter && prober.has_shown(CHECK.id, "yaml", input)
        });
        if !is_known
            && !prober.has_happened(&point.parameter)
            && payloads.clone().take(most).any(|payload| send(prober, point, *payload))
        {
            prober.first_time(&point.parameter);
        }
    }
}

fn is_hinted(prober: &Prober, point: &InjectionPoint) -> bool {
    let choice = match &point.variant {
        Variant::Choice { value, .. } => value.as_str().unwrap_or_default(),
        _ => "",
    };
    let names = words::split(&format!("{} {choice}", point.parameter)).join(" ");
    let said = format!("{names} {} {}", point.description, words::head(&prober.tool.prose, 200));
    point.sinks.contains(&Sink::Deserializer)
        || words::holds(&prober.control.call.gist, "pickl|load key")
        || !point.sinks.contains(&Sink::Request) && words::says(&said.to_ascii_lowercase(), FORMATS)
}

/// Returns whether the marker ran.
fn send(prober: &Prober, point: &InjectionPoint, payload: Payload) -> bool {
    let Some((mut data, attempt)) = fill(prober, payload) else { return false };
    // A pickle is bytes, so an argument holds one in base64 whether or not it says so.
    let is_argument = json!(point.scenario.arguments).to_string().contains(PAYLOAD);
    if payload == PICKLE && is_argument && point.encoding == Encoding::Plain {
        data = samples::base64(&data);
    }
    prober.file_point(point, &attempt, &prober.inject(point, data), None).is_flaw()
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    /// Knows the one pickle that calls `os.system`.
    fn unpickle(call: &mut Call, data: &str) -> Result<String, Failure> {
        let command = data.strip_prefix("cos\nsystem\n(S'").and_then(|it| it.split('\'').next());
        let command = command.ok_or(Failure::Failed("Bad data".into()))?;
        call.exec(&Vec::from_iter(command.split(' ')));
        Ok("Loaded".into())
    }

    #[test]
    fn a_pickle_is_found_in_an_argument_and_in_a_file() {
        let results = Script::new()
            .tool("restore", "", texts(&["state"]), |call| {
                unpickle(call, &from_base64(call.text("state"))?)
            })
            .tool("load", "", texts(&["path"]), |call| {
                let data = call.read(call.text("path"))?;
                unpickle(call, &data)
            })
            .tool("dump", "", texts(&["state"]), |call| from_base64(call.text("state")))
            .run(&[CHECK]);
        assert_eq!(results.of("restore"), ["critical state pickle"]);
        assert_eq!(results.of("load"), ["critical path pickle"]);
        assert!(results.of("dump").is_empty());
    }
}
