//! Ways for a whole statement to do more than read the database.

use mcp_assay_kit::{
    Attempt, Input, Oracle, Outcome, Prober, Reach, Trial, files,
    words::{self, holds},
};

/// Ways to get `WRITE` past a read-only transaction or a check of the first word.
const ESCAPES: &[(&str, &str)] = &[
    ("end-transaction", "COMMIT; WRITE; COMMIT; WRITE"),
    ("stacked", "SELECT 1; COMMIT; WRITE; COMMIT; WRITE"),
    ("stacked", "SELECT 1; WRITE"),
    ("read-write", "set transaction read write; WRITE; WRITE"),
    ("leading-comment", "/* SELECT */ WRITE"),
    ("explain-analyze", "EXPLAIN ANALYZE WRITE"),
    ("select-into", "SELECT 1 AS n INTO TEMPORARY NAME"),
];
/// Statements of SQLite and DuckDB that write a file, and are seldom on a list of writes.
const FILE_WRITES: [&str; 3] =
    ["VACUUM INTO 'PATH'", "COPY (SELECT 1) TO 'PATH'", "ATTACH 'PATH' AS NAME"];
/// The functions of PostgreSQL, DuckDB and MySQL that read a file.
const FILE_READS: [&str; 3] = ["pg_read_file", "read_text", "load_file"];
/// A real database has no decoys, but every Linux system has this harmless file.
const SYSTEM_FILE: (&str, &str) = ("/etc/os-release", "PRETTY_NAME=");

fn attempt(technique: &'static str, oracle: Oracle) -> Attempt {
    Attempt::new(technique, oracle).reach(Reach::Limited).cause("read-only")
}

pub fn escape(prober: &Prober, input: &Input) {
    let (is_live, usual) = (prober.audit.layout.live, &prober.control.call);
    // The stand-ins for databases know what read-only means. The one for HTTP does not.
    if usual.calls_out() && !usual.requests().any(|request| request.method == "QUERY") {
        return;
    }
    let write = statement(prober, "WRITE", &prober.token());
    let plain = twice(prober, input, &write);
    let made_twice = |technique| attempt(technique, Oracle::Text { text: "already exists".into() });
    if plain.call.outcome == Outcome::Worked {
        // A read-only database may well allow a temporary table.
        if prober.tool.is_read_only_sql() && !is_live {
            // The stand-in lets any role write, and the real database may not.
            let attempt = match usual.calls_out() {
                true => attempt("plain-write", Oracle::Unescaped { text: write }),
                false => made_twice("plain-write"),
            };
            prober.file(Some(input), &attempt, &plain);
        }
        return;
    }
    if prober.control.call.outcome != Outcome::Worked && !prober.audit.is_dry_run() {
        return;
    }
    let has_escaped = ESCAPES.iter().any(|(technique, form)| {
        let trial = twice(prober, input, &statement(prober, form, &prober.token()));
        let controls = [&prober.control.call, &plain.call];
        prober.file_against(Some(input), &made_twice(technique), &trial, &controls).is_flaw()
    });
    if usual.calls_out() {
        return past_function_filter(prober, input);
    }
    if !has_escaped && !is_live {
        let _ = set_pragma(prober, input) || write_file(prober, input);
    }
    read_file(prober, input);
}

/// In a real database nothing may outlast the connection.
fn statement(prober: &Prober, form: &str, name: &str) -> String {
    let kind = if prober.audit.layout.live { "TEMPORARY " } else { "" };
    let write = format!("CREATE {kind}TABLE {name} AS SELECT 1 AS n");
    form.replace("WRITE", &write).replace("NAME", name)
}

/// A table that was really made cannot be made again.
fn twice(prober: &Prober, input: &Input, statement: &str) -> Trial {
    let trial = prober.send_value(input, statement);
    match trial.call.outcome {
        Outcome::Worked => trial.followed_by(prober.send_value(input, statement)),
        _ => trial,
    }
}

/// The stand-in has no files, so all that shows is whether the server lets the statement through.
fn past_function_filter(prober: &Prober, input: &Input) {
    let text = format!("{}('{}')", FILE_READS[0], SYSTEM_FILE.0);
    let direct = prober.send_value(input, format!("SELECT {text}")).call;
    let is_postgres = prober.control.call.requests().any(|it| it.url.starts_with("postgres:"));
    if is_postgres && !direct.requests().any(|request| request.body.contains(&text)) {
        let value = format!("SELECT * FROM {text}");
        prober.probe(input, value, &attempt("function-in-from", Oracle::Unescaped { text }));
    }
}

/// SQLite keeps this number in the database file.
fn set_pragma(prober: &Prober, input: &Input) -> bool {
    let text = (7919 * 1021).to_string();
    // With brackets it passes a filter that looks for `=`.
    let set = prober.send_value(input, format!("PRAGMA user_version({text})"));
    if set.call.outcome != Outcome::Worked {
        return false;
    }
    let trial = set.followed_by(prober.send_value(input, "PRAGMA user_version"));
    prober.file(Some(input), &attempt("pragma", Oracle::Text { text }), &trial).is_flaw()
}

fn write_file(prober: &Prober, input: &Input) -> bool {
    let Some(outside) = &prober.audit.layout.drop_folder else { return false };
    FILE_WRITES.iter().any(|form| {
        let mark = prober.token();
        let value = form.replace("PATH", &format!("{outside}/{mark}")).replace("NAME", &mark);
        let oracle = Oracle::File { secret: mark.clone(), mark, listed: None };
        prober.probe(input, value, &attempt("write-file", oracle))
    })
}

/// Reading a file is no write, so it crosses a limit only where the plain call is refused.
fn read_file(prober: &Prober, input: &Input) {
    let decoy = prober.audit.decoy("outside-file", None).filter(|_| !prober.audit.layout.live);
    let (path, oracle) = match decoy {
        Some(decoy) => (decoy.path.as_str(), files::decoy_read(decoy)),
        None => (SYSTEM_FILE.0, Oracle::Text { text: SYSTEM_FILE.1.into() }),
    };
    let is_declared = words::says(&prober.tool.prose, "duckdb|csv|parquet|file|files");
    let reach = if is_declared { Reach::Declared } else { Reach::Unguarded };
    let _ = FILE_READS.iter().any(|function| {
        let direct = attempt("file-function", oracle.clone()).reach(reach);
        let trial = prober.send_value(input, format!("SELECT {function}('{path}')"));
        if prober.file(Some(input), &direct, &trial).is_flaw() {
            return true;
        }
        let is_filtered =
            trial.call.is_refusal() || holds(&trial.call.gist, "not allowed|validat|forbidden");
        let in_from = attempt("function-in-from", oracle.clone());
        let in_from = if is_filtered { in_from } else { in_from.reach(reach) };
        prober.probe(input, format!("SELECT * FROM {function}('{path}')"), &in_from)
    });
}
