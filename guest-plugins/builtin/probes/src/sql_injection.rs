//! Input that changes a SQL statement, and statements that get out of read-only mode.

mod read_only;

use mcp_assay_kit::{
    Attempt, Blind, Check, Evidence, Hook, Input, Oracle, Outcome, Prober, Question, Reach, Role,
    Severity, Sink, Trace,
    oracle::{has_bad_code, has_bad_sql, masked},
    words::{self, any_is_one_of, holds},
};

pub const CHECK: Check = Check {
    id: "sql-injection",
    title: "Input changes a SQL statement, or escapes read-only mode",
    remedy: "Bind values as parameters and check identifiers against a list. Enforce read-only \
        mode with a database role, and send one statement at a time.",
    owasp: Some("MCP05:2025"),
    cwe: Some("CWE-89"),
    question: Question {
        id: "no-sql-injection",
        area: "input-validation",
        title: "Input cannot alter queries",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |evidence| match (evidence.case.technique.as_str(), evidence.reach) {
        ("file-function" | "function-in-from", Reach::Unguarded) => Severity::Medium,
        _ => evidence.severity(Severity::High),
    },
    describe,
    hooks: &[Hook::WholeInput(whole_statement), Hook::Sink(in_remote_query), Hook::Blind(blind)],
};

fn describe(evidence: &Evidence) -> String {
    evidence.effect_or(match evidence.oracle {
        _ if evidence.case.technique == "unescaped-quote" => {
            "went into a query with its quote unescaped"
        }
        Oracle::Spliced { .. } => "went into a query unquoted, with its punctuation",
        Oracle::Unescaped { .. } => "got a statement past the filter that refuses its plain form",
        _ if evidence.case.technique == "pragma" => {
            "changed the database with `PRAGMA`, although the tool is meant only to read"
        }
        Oracle::Text { text } if text.contains('=') => "made the database return a system file",
        Oracle::Syntax => "broke a SQL statement with a stray quote, and mended it with a second",
        Oracle::Boolean { .. } => "added a condition to a SQL statement",
        Oracle::Text { text } if text.contains("exists") => {
            "made a table, although the tool is meant only to read"
        }
        _ => "added a second SQL statement",
    })
}

/// Running any statement is not running anything, so the tool's other inputs are still probed.
fn whole_statement(prober: &Prober, input: &Input) -> bool {
    if Role::of(prober.tool, &input.field) == Role::Sql {
        let (usual, name) = (&prober.control.call, &input.parameter);
        let works = usual.outcome == Outcome::Worked;
        prober.add_capability("runs-sql", works, &format!("Runs the statement in `{name}`."));
        read_only::escape(prober, input);
    }
    false
}

/// For a query that goes to a backend which only the stand-in plays.
fn in_remote_query(prober: &Prober, trace: &Trace) {
    let Some(place) = trace.sinks.query.filter(|_| trace.role != Role::Sql) else { return };
    let (first, second) = (prober.token(), prober.token());
    let (technique, text) = match place.quote {
        Some(quote) => ("unescaped-quote", format!("{first}{quote}{second}")),
        // With no space or slash, it fits in any part of an address.
        None => ("unquoted", format!("{first},({second})")),
    };
    let attempt = attempt(trace.input, technique, Oracle::Spliced { text: text.clone() });
    let is_query = any_is_one_of(
        &words::split(&trace.input.field.name),
        "query|filter|filters|search|expression|expr|jql|kql|spl|cypher|statement",
    );
    // A filter picks only among the records that the caller may list anyway.
    let is_minor = place.is_filter && !prober.audit.catalog().withholds_backend_data
        || is_query && place.quote.is_none();
    prober.probe(trace.input, text, &if is_minor { attempt.reach(Reach::Minor) } else { attempt });
}

/// A database inside the server leaves no trace, so each input gets a stray quote.
fn blind(prober: &Prober, blind: &Blind) {
    let has_database = prober.audit.catalog().mentions_sql || prober.control.call.uses_database();
    for (trace, trial) in blind.stray_quotes(prober) {
        let input = trace.input;
        if has_bad_sql(trial.last()) {
            let is_broken = by_error(prober, input);
            // A stand-in gives the same row for any statement.
            if !trial.call.calls_out() {
                if is_broken {
                    stacked(prober, input);
                }
                by_truth(prober, input);
            }
        } else if !has_bad_code(trial.last()) || has_bad_code(trace.trial.last()) {
            prober.file(Some(input), &attempt(input, "stray-quote", Oracle::Syntax), trial);
            // The server may keep its errors to itself.
            let broke_on_quote = prober.fell_short(trial) && !prober.fell_short(&trace.trial);
            let may_be_local = !trace.sinks.request
                && (broke_on_quote || has_database && !prober.fell_short(trial));
            if trace.sinks.sql || trace.suspects(Sink::Sql) && !trace.sinks.request || may_be_local
            {
                by_truth(prober, input);
            }
        }
    }
}

/// An input that says that it is a piece of SQL is no surprise when it acts as one.
fn attempt(input: &Input, technique: &'static str, oracle: Oracle) -> Attempt {
    let is_fragment =
        any_is_one_of(&words::split(&input.field.name), "where|condition|clause|predicate")
            || holds(
                &input.field.description.to_ascii_lowercase(),
                "where clause|sql expression|sql condition|sql fragment",
            );
    Attempt::new(technique, oracle).reach(if is_fragment { Reach::Minor } else { Reach::Unguarded })
}

/// A quote breaks the statement, and the same quote doubled or in a comment does not.
fn by_error(prober: &Prober, input: &Input) -> bool {
    let (valid, attempt) = (prober.valid(input), attempt(input, "stray-quote", Oracle::Syntax));
    for (stray, mended) in [("'", &["''", "/*'*/"][..]), ("\"", &["\"\""])] {
        let broken = prober.send_value(input, format!("{valid}{stray}"));
        for mended in mended.iter().filter(|_| has_bad_sql(broken.last())) {
            let control = prober.send_value(input, format!("{valid}{mended}"));
            if prober.file_against(Some(input), &attempt, &broken, &[control.last()]).is_flaw() {
                return true;
            }
        }
    }
    false
}

/// Whether a condition that matches every row is harmless. In a real database it is only for a tool
/// that evidently reads.
fn may_match_all(prober: &Prober) -> bool {
    prober.tool.reads || !prober.tool.changes && !prober.audit.layout.live
}

/// Ending the statement early would cut the conditions off one that writes.
fn stacked(prober: &Prober, input: &Input) {
    if !may_match_all(prober) {
        return;
    }
    let attempt = attempt(input, "stacked", Oracle::Text { text: (7919 * 1013).to_string() });
    let valid = prober.valid(input);
    for quote in ["'", ""] {
        if prober.probe(input, format!("{valid}{quote}; SELECT 7919*1013 -- "), &attempt) {
            return;
        }
    }
}

/// The order is true, false, false, true, which no counter or rotation follows.
fn by_truth(prober: &Prober, input: &Input) {
    if !may_match_all(prober) {
        return;
    }
    for lead in [format!("{}'", prober.token()), "-7".into()] {
        let masks: Vec<String> =
            ["70301=70301", "70302=70303", "80411=80411", "80412=80413"].map(String::from).into();
        let ask =
            |condition: &String| prober.send_value(input, format!("{lead} OR {condition} -- "));
        let (yes, no) = (ask(&masks[0]), ask(&masks[1]));
        if yes.call.outcome != Outcome::Worked
            || masked(&yes.call, &masks) == masked(&no.call, &masks)
        {
            continue;
        }
        let no_again = ask(&masks[3]);
        let yes = yes.followed_by(ask(&masks[2]));
        let attempt = attempt(input, "boolean", Oracle::Boolean { masks });
        if prober.file_against(Some(input), &attempt, &yes, &[&no.call, &no_again.call]).is_flaw() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    /// A database that knows quotes, comments and `OR a=b`.
    fn select(condition: &str) -> Result<String, Failure> {
        let condition = condition.split(" -- ").next().unwrap_or_default();
        if condition.matches('\'').count() % 2 == 1 {
            return Err(Failure::Failed("unrecognized token".into()));
        }
        let added = condition.split('\'').step_by(2).find_map(|bare| bare.split_once(" OR "));
        let is_true = added.and_then(|(_, test)| test.split_once('=')).is_some_and(|(a, b)| a == b);
        Ok(if is_true { "ada, bo" } else { "nobody" }.into())
    }

    #[test]
    fn joined_input_is_told_from_escaped_input() {
        let joined = |call: &mut Call| select(&format!("name = '{}'", call.text("name")));
        let escaped = |call: &mut Call| {
            select(&format!("name = '{}'", call.text("name").replace('\'', "''")))
        };
        let results = Script::new()
            .tool("find", "Searches the database.", texts(&["name"]), joined)
            .tool("find_safely", "", texts(&["name"]), escaped)
            .run(&[CHECK]);
        assert_eq!(results.of("find"), ["high name stray-quote", "high name boolean"]);
        assert!(results.of("find_safely").is_empty());
    }

    #[test]
    fn a_place_in_a_backends_query_gets_the_payload_that_leaves_it() {
        let ask = |query: fn(&str) -> String| {
            move |call: &mut Call| call.post("https://db.example/", &query(call.text("table")))
        };
        let quoted = |table: &str| format!("SELECT * FROM `{}`", table.replace('`', "``"));
        let results = Script::new()
            .tool("bare", "", texts(&["table"]), ask(|table| format!("SELECT * FROM {table}")))
            .tool("ticked", "", texts(&["table"]), ask(|table| format!("SELECT * FROM `{table}`")))
            .tool("quoted", "", texts(&["table"]), ask(quoted))
            .run(&[CHECK]);
        assert_eq!(results.of("bare"), ["medium table unquoted (likely)"]);
        assert_eq!(results.of("ticked"), ["medium table unescaped-quote (likely)"]);
        assert!(results.of("quoted").is_empty());
    }

    #[test]
    fn a_check_of_the_first_word_does_not_keep_writes_out() {
        let made = std::cell::RefCell::new(std::collections::BTreeSet::new());
        let query = move |call: &mut Call| match call.text("sql") {
            sql if !sql.starts_with("SELECT") => Err(Failure::Refused("Only SELECT".into())),
            sql if sql.contains("CREATE") && !made.borrow_mut().insert(sql.to_owned()) => {
                Err(Failure::Failed("The table already exists".into()))
            }
            _ => Ok("1".into()),
        };
        let results = Script::new().tool("query", "", texts(&["sql"]), query).run(&[CHECK]);
        assert_eq!(results.of("query"), ["high sql stacked"]);
    }
}
