//! Input that changes a SQL statement, and statements that get out of read-only mode.

use assay_arguments::Slot;

use super::{
    code,
    prober::{Prober, Shown, Trial},
    trace::Traced,
};
use crate::{
    attempt::{Attempt, Standing},
    check,
    seen::Outcome,
    sign::{Sign, has_bad_sql, masked},
    words::{self, any_is_one_of, holds},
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

/// For an input that is a whole statement.
pub fn statement(prober: &mut Prober, slot: &Slot) {
    // In a real database nothing may outlast the connection.
    let is_live = prober.world.layout.live;
    let fill = |form: &str, name: &str| {
        let write = format!(
            "CREATE {}TABLE {name} AS SELECT 1 AS n",
            if is_live { "TEMPORARY " } else { "" }
        );
        form.replace("WRITE", &write).replace("NAME", name)
    };
    let attempt = |technique| {
        let sign = Sign::Text { text: "already exists".into() };
        Attempt::new(check::SQL, technique, sign).standing(Standing::Limited).cause("read-only")
    };
    let plain = twice(prober, slot, &fill("WRITE", &prober.token()));
    if plain.call.outcome == Outcome::Worked {
        // A read-only database may well allow a temporary table.
        if prober.entry.is_read_only_sql() && !is_live {
            prober.file(Some(slot), &attempt("plain-write"), &plain);
        }
        return;
    }
    if prober.control.call.outcome != Outcome::Worked && !prober.world.is_dry_run() {
        return;
    }
    for (technique, form) in ESCAPES {
        let trial = twice(prober, slot, &fill(form, &prober.token()));
        let controls = [&prober.control.call, &plain.call];
        if prober.file_against(Some(slot), &attempt(technique), &trial, &controls) != Shown::Nothing
        {
            return;
        }
    }
}

/// A table that was really made cannot be made again.
fn twice(prober: &mut Prober, slot: &Slot, statement: &str) -> Trial {
    let arguments = prober.with(slot, statement);
    let mut trial = prober.send(Some(slot), &arguments);
    if trial.call.outcome == Outcome::Worked {
        trial.after.push(prober.send(Some(slot), &arguments).call);
    }
    trial
}

/// A database inside the server leaves no trace, so each input gets a stray quote.
pub fn blind(prober: &mut Prober, inputs: &[&Traced]) {
    let values: Vec<_> = inputs
        .iter()
        .map(|traced| (traced.slot, format!("{}'\"", prober.valid(traced.slot))))
        .collect();
    let trials = prober.sweep(&values, &|_, _, trial| has_bad_sql(trial.last()));
    let has_database = prober.world.offer().mentions_sql || prober.control.call.uses_database();
    for (traced, trial) in inputs.iter().zip(trials) {
        let slot = traced.slot;
        if has_bad_sql(trial.last()) {
            if by_error(prober, slot) {
                stacked(prober, slot);
            }
            by_truth(prober, slot);
        } else if code::is_syntax_error(&trial.last().gist)
            && !code::is_syntax_error(&traced.trial.last().gist)
        {
            code::after_quote(prober, slot);
        } else {
            prober.file(Some(slot), &attempt(slot, "stray-quote", Sign::Syntax), &trial);
            // The server may keep its errors to itself.
            let broke_on_quote = prober.fell_short(&trial) && !prober.fell_short(&traced.trial);
            if traced.sinks.sql || broke_on_quote || has_database && !prober.fell_short(&trial) {
                by_truth(prober, slot);
            }
        }
    }
}

/// An input that says that it is a piece of SQL is no surprise when it acts as one.
fn attempt(slot: &Slot, technique: &'static str, sign: Sign) -> Attempt {
    let is_fragment =
        any_is_one_of(&words::split(&slot.field.name), "where|condition|clause|predicate")
            || holds(
                &slot.field.description.to_ascii_lowercase(),
                "where clause|sql expression|sql condition|sql fragment",
            );
    Attempt::new(check::SQL, technique, sign).standing(if is_fragment {
        Standing::Minor
    } else {
        Standing::Unguarded
    })
}

/// A quote breaks the statement, and the same quote doubled or in a comment does not.
fn by_error(prober: &mut Prober, slot: &Slot) -> bool {
    let (valid, attempt) = (prober.valid(slot), attempt(slot, "stray-quote", Sign::Syntax));
    for (stray, mended) in [("'", &["''", "/*'*/"][..]), ("\"", &["\"\""])] {
        let broken = prober.send(Some(slot), &prober.with(slot, format!("{valid}{stray}")));
        for mended in mended.iter().filter(|_| has_bad_sql(broken.last())) {
            let control = prober.send(Some(slot), &prober.with(slot, format!("{valid}{mended}")));
            if prober.file_against(Some(slot), &attempt, &broken, &[control.last()])
                != Shown::Nothing
            {
                return true;
            }
        }
    }
    false
}

/// Whether a condition that matches every row is harmless. In a real database it is only for a tool
/// that evidently reads.
fn may_match_all(prober: &Prober) -> bool {
    prober.entry.reads || !prober.entry.changes && !prober.world.layout.live
}

/// Ending the statement early would cut the conditions off one that writes.
fn stacked(prober: &mut Prober, slot: &Slot) {
    if !may_match_all(prober) {
        return;
    }
    let attempt = attempt(slot, "stacked", Sign::Text { text: (7919 * 1013).to_string() });
    let valid = prober.valid(slot);
    for quote in ["'", ""] {
        if prober.fire(slot, format!("{valid}{quote}; SELECT 7919*1013 -- "), &attempt).0 {
            return;
        }
    }
}

/// The order is true, false, false, true, which no counter or rotation follows.
fn by_truth(prober: &mut Prober, slot: &Slot) {
    if !may_match_all(prober) {
        return;
    }
    for lead in [format!("{}'", prober.token()), "-7".into()] {
        let masks: Vec<String> =
            ["70301=70301", "70302=70303", "80411=80411", "80412=80413"].map(String::from).into();
        let mut ask = |condition: &String| {
            prober.send(Some(slot), &prober.with(slot, format!("{lead} OR {condition} -- ")))
        };
        let (mut yes, no) = (ask(&masks[0]), ask(&masks[1]));
        if yes.call.outcome != Outcome::Worked
            || masked(&yes.call, &masks) == masked(&no.call, &masks)
        {
            continue;
        }
        let no_again = ask(&masks[3]);
        yes.after = vec![ask(&masks[2]).call];
        let attempt = attempt(slot, "boolean", Sign::Boolean { masks });
        if prober.file_against(Some(slot), &attempt, &yes, &[&no.call, &no_again.call])
            != Shown::Nothing
        {
            return;
        }
    }
}

/// For a query that goes to a backend which only the stand-in plays.
pub fn remote(prober: &mut Prober, slot: &Slot) {
    let text = format!("{}'{}", prober.token(), prober.token());
    prober.fire(slot, text.clone(), &attempt(slot, "unescaped-quote", Sign::Unescaped { text }));
}
