//! The columns of a statement's result.

use super::{
    Column, Dialect, Kind,
    tokens::{self, Class, Token, find},
    values,
};

const LIST_ENDS: &str =
    "from where group order limit union intersect except having into for offset fetch window";
/// Words that end an expression, and so are no alias.
const LAST_WORDS: &str = "end null true false precision zone varying";
const OPERATORS: &str = "and or not is like ilike in then else distinct collate binary interval";
const ITEMS: &str = "id name amount note";
const TABLES: &str = "table_catalog table_schema table_name table_type";
const COLUMNS: &str =
    "table_schema table_name column_name ordinal_position column_default is_nullable data_type";
const PLAN: &str = r#"[{"Plan": {"Node Type": "Seq Scan", "Relation Name": "items", "Startup Cost": 0.0, "Total Cost": 1.0, "Plan Rows": 1, "Plan Width": 8}, "Planning Time": 0.1, "Execution Time": 0.1}]"#;

pub(super) fn of(tokens: &[Token], dialect: Dialect) -> Vec<Column> {
    let Some(first) = tokens.first() else { return Vec::new() };
    let named = |names: &str| names.split(' ').map(|it| values::by_name(it, dialect)).collect();
    let is_json = || tokens.iter().take(16).any(|it| it.is("json"));
    match dialect {
        Dialect::Postgres if first.is("explain") && is_json() => {
            return vec![Column::new("QUERY PLAN", Kind::Json, PLAN)];
        }
        Dialect::Postgres if first.is("explain") => {
            return vec![Column::new("QUERY PLAN", Kind::Text, "Seq Scan on items")];
        }
        Dialect::Postgres if first.is("show") => {
            let name: Vec<String> = tokens[1..].iter().take(2).map(Token::lower).collect();
            return vec![values::setting(&name.join("_"), dialect)];
        }
        Dialect::MySql if first.is("explain") && is_json() => {
            return vec![Column::new(
                "EXPLAIN",
                Kind::Text,
                r#"{"query_block": {"select_id": 1}}"#,
            )];
        }
        Dialect::MySql if first.is("explain") => {
            return named("id select_type table key rows Extra");
        }
        Dialect::MySql if first.is("show describe desc") => return show(tokens),
        _ if first.is("table values call execute") => return named(ITEMS),
        _ => {}
    }
    let outer = |word| tokens.iter().position(|it| it.depth == 0 && it.is(word));
    let writes = first.is("insert replace update delete merge create alter grant revoke");
    let select = || outer("select").or_else(|| find(tokens, &["select"])).filter(|_| !writes);
    let Some(start) = outer("returning").or_else(select) else { return Vec::new() };
    let (depth, list) = (tokens[start].depth, without_quantifier(&tokens[start + 1..]));
    let ends = |at: &usize| {
        let is_comparison = *at > 0 && list[at - 1].is("distinct as .");
        list[*at].depth < depth
            || list[*at].depth == depth && list[*at].is(LIST_ENDS) && !is_comparison
    };
    let list = &list[..(0..list.len()).find(ends).unwrap_or(list.len())];
    let mut squares = 0;
    let items = list.split(|token| {
        squares += i32::from(token.is("[")) - i32::from(token.is("]"));
        token.is(",") && token.depth == depth && squares == 0
    });
    let all = match source(tokens).as_deref() {
        Some("tables") => TABLES,
        Some("columns") => COLUMNS,
        Some("pg_tables") => "schemaname tablename tableowner",
        _ => ITEMS,
    };
    let columns = items.flat_map(|item| match item.last() {
        None => Vec::new(),
        Some(last) if last.is("*") => named(all),
        Some(_) => vec![column(item, dialect)],
    });
    columns.collect()
}

/// The first table that the outermost query reads.
pub(super) fn source(tokens: &[Token]) -> Option<String> {
    let from = tokens.iter().position(|token| token.depth == 0 && token.is("from"))?;
    tokens::name(&tokens[from + 1..]).map(|(name, _)| name.lower())
}

fn without_quantifier(list: &[Token]) -> &[Token] {
    match list {
        [distinct, on, open, rest @ ..] if distinct.is("distinct") && on.is("on") => {
            let inside = rest.iter().take_while(|token| token.depth > open.depth).count();
            rest.get(inside + 1..).unwrap_or_default()
        }
        [first, rest @ ..] if first.is("distinct all sql_calc_found_rows sql_no_cache") => rest,
        _ => list,
    }
}

fn column(item: &[Token], dialect: Dialect) -> Column {
    let (expression, alias) = match item {
        [expression @ .., keyword, alias] if keyword.is("as") && !expression.is_empty() => {
            (expression, Some(alias))
        }
        [.., before, alias]
            if alias.is_name()
                && !alias.is(LAST_WORDS)
                && !before.is(OPERATORS)
                && (before.class != Class::Symbol || before.is(") ]")) =>
        {
            (&item[..item.len() - 1], Some(alias))
        }
        _ => (item, None),
    };
    let spelled = |name: &Token| match (dialect, name.class) {
        (Dialect::Postgres, Class::Word) => name.lower(),
        _ => name.text.clone(),
    };
    let head = tokens::name(expression);
    let after = head.and_then(|(_, length)| expression.get(length));
    let name = match (alias, head, dialect) {
        (Some(alias), ..) => spelled(alias),
        (None, Some((name, _)), _) if after.is_none() && !expression[0].text.starts_with('@') => {
            spelled(name)
        }
        (None, _, Dialect::MySql) => expression.iter().map(|token| token.text.as_str()).collect(),
        (None, Some((name, _)), _) if after.is_some_and(|it| it.is("( ::")) => spelled(name),
        (None, ..) => "?column?".into(),
    };
    let by_alias = || values::by_name(&name, dialect);
    let value = match (expression, head) {
        ([first, ..], Some((name, _))) if first.text.starts_with("@@") => {
            values::setting(name.lower().trim_start_matches('@'), dialect)
        }
        ([function, _, setting, ..], _) if function.is("current_setting") => {
            values::setting(&setting.lower(), dialect)
        }
        ([literal] | [literal, _, _], None) if literal.class == Class::Text => {
            Column::new("", Kind::Text, &literal.text)
        }
        ([literal], None) if literal.text.parse::<i32>().is_ok() => {
            Column::new("", Kind::Integer, &literal.text)
        }
        (_, Some((head, _))) => {
            let is_call = after.is_some_and(|it| it.is("("));
            values::known(&head.lower(), is_call, dialect).unwrap_or_else(by_alias)
        }
        _ => by_alias(),
    };
    match cast(expression).filter(|kind| *kind != value.kind) {
        Some(Kind::Text) => Column { name, kind: Kind::Text, ..value },
        Some(kind) => Column::new(&name, kind, kind.sample()),
        None => Column { name, ..value },
    }
}

/// The type that the whole expression is cast to.
fn cast(expression: &[Token]) -> Option<Kind> {
    let depth = expression[0].depth;
    let at = match expression[0].is("cast") {
        true => expression.iter().rposition(|it| it.is("as") && it.depth == depth + 1),
        false => expression.iter().rposition(|it| it.is("::") && it.depth == depth),
    };
    Kind::of_type(&expression[at? + 1..])
}

/// MySQL's `SHOW` and `DESCRIBE`.
fn show(tokens: &[Token]) -> Vec<Column> {
    let has = |words: &[&str]| find(&tokens[..tokens.len().min(4)], words).is_some();
    let names = match () {
        () if has(&["describe desc columns fields"]) => "Field|Type|Null|Key|Default|Extra",
        () if has(&["databases schemas"]) => "Database",
        () if has(&["full", "tables"]) => "Tables_in_sample|Table_type",
        () if has(&["tables"]) => "Tables_in_sample",
        () if has(&["create"]) => "Table|Create Table",
        () if has(&["index indexes keys"]) => {
            "Table|Non_unique|Key_name|Seq_in_index|Column_name|Index_type"
        }
        () if has(&["table", "status"]) => "Name|Engine|Rows|Data_length|Index_length|Comment",
        () if has(&["variables status"]) => {
            let like = tokens.iter().find(|token| token.class == Class::Text);
            let setting =
                values::setting(&like.map_or("version".into(), Token::lower), Dialect::MySql);
            let text = |name, value| Column::new(name, Kind::Text, value);
            return vec![text("Variable_name", &setting.name), text("Value", &setting.value)];
        }
        () => "Id|Name|Status",
    };
    names.split('|').map(|name| values::by_name(name, Dialect::MySql)).collect()
}
