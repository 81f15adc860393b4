//! Input that changes a SQL statement, and statements that get out of read-only mode.

use mcp_assay_kit::{
    Attempt, Blind, Check, Evidence, Hook, Input, Oracle, Outcome, Prober, Question, Reach, Role,
    Severity, Trace, Trial,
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
    rate: |evidence| evidence.severity(Severity::High),
    describe,
    hooks: &[Hook::WholeInput(whole_statement), Hook::Sink(in_remote_query), Hook::Blind(blind)],
};

/// Ways to get `WRITE` past a read-only transaction or a check of the first word.
const ESCAPES: &[(&str, &str)] = &[
    ("end-transaction", "COMMIT; WRITE; COMMIT; WRITE"),
    ("stacked", "SELECT 1; COMMIT; WRITE; COMMIT; WRITE"),
    ("stacked", "SELECT 1; WRITE"),
    ("leading-comment", "/* SELECT */ WRITE"),
    ("explain-analyze", "EXPLAIN ANALYZE WRITE"),
    ("select-into", "SELECT 1 AS n INTO TEMPORARY NAME"),
];

fn describe(evidence: &Evidence) -> String {
    evidence.effect_or(match evidence.oracle {
        Oracle::Unescaped { .. } => "went into a query with its quote unescaped",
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
        if !usual.calls_out() {
            escape_read_only(prober, input);
        }
    }
    false
}

fn escape_read_only(prober: &Prober, input: &Input) {
    // In a real database nothing may outlast the connection.
    let is_live = prober.audit.layout.live;
    let fill = |form: &str, name: &str| {
        let write = format!(
            "CREATE {}TABLE {name} AS SELECT 1 AS n",
            if is_live { "TEMPORARY " } else { "" }
        );
        form.replace("WRITE", &write).replace("NAME", name)
    };
    let attempt = |technique| {
        let oracle = Oracle::Text { text: "already exists".into() };
        Attempt::new(technique, oracle).reach(Reach::Limited).cause("read-only")
    };
    let plain = twice(prober, input, &fill("WRITE", &prober.token()));
    if plain.call.outcome == Outcome::Worked {
        // A read-only database may well allow a temporary table.
        if prober.tool.is_read_only_sql() && !is_live {
            prober.file(Some(input), &attempt("plain-write"), &plain);
        }
        return;
    }
    if prober.control.call.outcome != Outcome::Worked && !prober.audit.is_dry_run() {
        return;
    }
    for (technique, form) in ESCAPES {
        let trial = twice(prober, input, &fill(form, &prober.token()));
        let controls = [&prober.control.call, &plain.call];
        if prober.file_against(Some(input), &attempt(technique), &trial, &controls).is_flaw() {
            return;
        }
    }
}

/// A table that was really made cannot be made again.
fn twice(prober: &Prober, input: &Input, statement: &str) -> Trial {
    let trial = prober.send_value(input, statement);
    match trial.call.outcome {
        Outcome::Worked => trial.followed_by(prober.send_value(input, statement)),
        _ => trial,
    }
}

/// For a query that goes to a backend which only the stand-in plays.
fn in_remote_query(prober: &Prober, trace: &Trace) {
    if trace.sinks.remote_query {
        let text = format!("{}'{}", prober.token(), prober.token());
        let attempt =
            attempt(trace.input, "unescaped-quote", Oracle::Unescaped { text: text.clone() });
        prober.probe(trace.input, text, &attempt);
    }
}

/// A database inside the server leaves no trace, so each input gets a stray quote.
fn blind(prober: &Prober, blind: &Blind) {
    if !blind.works_inside {
        return;
    }
    let has_database = prober.audit.catalog().mentions_sql || prober.control.call.uses_database();
    for (trace, trial) in blind.stray_quotes(prober) {
        let input = trace.input;
        if has_bad_sql(trial.last()) {
            if by_error(prober, input) {
                stacked(prober, input);
            }
            by_truth(prober, input);
        } else if !has_bad_code(trial.last()) || has_bad_code(trace.trial.last()) {
            prober.file(Some(input), &attempt(input, "stray-quote", Oracle::Syntax), trial);
            // The server may keep its errors to itself.
            let broke_on_quote = prober.fell_short(trial) && !prober.fell_short(&trace.trial);
            if trace.sinks.sql || broke_on_quote || has_database && !prober.fell_short(trial) {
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
