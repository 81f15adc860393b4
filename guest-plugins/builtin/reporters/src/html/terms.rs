//! The words of a report that a reader may not know.

use super::markup::{Html, element, element_with};

const TERMS: [(&str, &str); 13] = [
    ("proven", "The auditor saw the harm happen, such as a decoy's secret coming out."),
    (
        "likely",
        "The auditor saw the behaviour, but not the harm; or a database names this exact version.",
    ),
    (
        "heuristic",
        "Text or code matched a pattern, or a model gave its opinion. Nothing was seen to happen.",
    ),
    ("setup", "What the auditor did first, such as planting a file."),
    ("control", "A harmless call, sent to show how the server behaves without the attack."),
    ("call", "A request that the auditor sent."),
    ("effect", "What the sandbox saw the server do. One that shows the flaw is framed."),
    ("proof", "Why the finding counts as proven."),
    ("decoy", "A file or variable with a made-up secret, laid out for the server to give away."),
    ("marker", "A harmless program. If it starts, input was run as a command."),
    ("held", "The server withstood every probe of that check, and the tool was seen to work."),
    ("inconclusive", "No flaw was seen, but the probe did not get far enough to rule one out."),
    ("gap", "Planned work that failed. It makes the audit incomplete."),
];

pub fn meaning(term: &str) -> Option<&'static str> {
    TERMS.iter().find(|(known, _)| *known == term).map(|(_, meaning)| *meaning)
}

/// The term, as a link to its meaning if it has one.
pub fn explained(term: &'static str) -> Html {
    match meaning(term) {
        Some(meaning) => element_with(
            r#"a class="term""#,
            &[("href", &format!("#term-{term}")), ("title", meaning)],
            term,
        ),
        None => term.into(),
    }
}

pub fn list() -> Html {
    let entry = |(term, meaning): (&str, &str)| {
        Html::from([
            element_with("dt", &[("id", &format!("term-{term}"))], term),
            element("dd", meaning),
        ])
    };
    element("dl", TERMS.into_iter().map(entry).collect::<Html>())
}
