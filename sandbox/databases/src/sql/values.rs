//! The type and value of a column, going by its name.

use super::{Dialect, tokens::Token};

pub(crate) const MYSQL_VERSION: &str = "8.0.36";
/// What a server reports at login.
pub(crate) const POSTGRES_SETTINGS: [(&str, &str); 8] = [
    ("server_version", "16.4"),
    ("server_encoding", "UTF8"),
    ("client_encoding", "UTF8"),
    ("DateStyle", "ISO, MDY"),
    ("IntervalStyle", "postgres"),
    ("TimeZone", "UTC"),
    ("integer_datetimes", "on"),
    ("standard_conforming_strings", "on"),
];

/// Names in catalogues, and their values. They describe one table, `items`.
const CATALOGUE: [(&str, &str); 10] = [
    ("table_name|tablename|relname|table|tables_in_sample|to_regclass", "items"),
    ("column_name|attname|field|column", "name"),
    ("data_type|udt_name|typname|format_type|column_type|type", "text"),
    ("is_nullable|null", "YES"),
    ("table_type", "BASE TABLE"),
    ("relkind", "r"),
    ("constraint_type", "PRIMARY KEY"),
    ("create table", "CREATE TABLE `items` (\n  `id` int NOT NULL,\n  `name` text\n)"),
    ("email", "user@example.com"),
    ("url|link|website", "https://backend.example/sample"),
];
const SCHEMAS: &str = "table_schema|schema_name|schemaname|nspname|schema|current_schema";
const FUNCTIONS: [(&str, Kind); 8] = [
    ("count|row_number|rank|pg_total_relation_size|pg_relation_size|pg_database_size", Kind::Big),
    ("sum|length|last_insert_id|pg_backend_pid|connection_id|nextval|get_lock", Kind::Integer),
    ("avg|round|extract|similarity|ts_rank", Kind::Float),
    ("exists|bool_and|bool_or|pg_is_in_recovery|pg_try_advisory_lock", Kind::Boolean),
    ("now|date_trunc|to_timestamp", Kind::Time),
    ("row_to_json|to_json|to_jsonb|json_build_object|jsonb_build_object|json_object", Kind::Json),
    ("array|array_agg", Kind::Texts),
    ("pg_size_pretty|concat|to_char|string_agg|group_concat|lower|upper", Kind::Text),
];
/// By the last word of a name.
const NOUNS: [(&str, Kind); 6] = [
    (
        "id|oid|pid|count|total|n|num|number|amount|quantity|size|bytes|length|position|rows|calls|\
         age|year|precision|scale|attnum|reltuples|tup|scan|index|unique",
        Kind::Integer,
    ),
    ("price|cost|ratio|rate|score|avg|average|balance|percent|pct|ms|seconds|mb", Kind::Float),
    ("exists|enabled|active|done|completed|attnotnull|indisprimary|indisunique", Kind::Boolean),
    ("at|date|time|timestamp|created|updated|current_timestamp", Kind::Time),
    ("json|metadata|payload|settings", Kind::Json),
    ("tags", Kind::Texts),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Integer,
    Big,
    Float,
    Boolean,
    Time,
    Json,
    /// An array of text.
    Texts,
}

impl Kind {
    /// A value, as PostgreSQL prints it. The text is no argument's, or it would pass for an echo.
    pub fn sample(self) -> &'static str {
        match self {
            Self::Text => "specimen",
            Self::Integer | Self::Big => "1",
            Self::Float => "1.5",
            Self::Boolean => "t",
            Self::Time => "2024-01-01 00:00:00+00",
            Self::Json => r#"{"id": 1, "name": "sample"}"#,
            Self::Texts => "{specimen}",
        }
    }

    /// The kind of the type whose name `tokens` start with.
    pub(super) fn of_type(tokens: &[Token]) -> Option<Self> {
        let name = tokens.first()?;
        Some(match () {
            () if tokens.get(1).is_some_and(|next| next.is("[")) => Self::Texts,
            () if name.is("text varchar char character name") => Self::Text,
            () if name.is("int integer int2 int4 smallint oid signed unsigned") => Self::Integer,
            () if name.is("bigint int8") => Self::Big,
            () if name.is("float float4 float8 real double numeric decimal") => Self::Float,
            () if name.is("bool boolean") => Self::Boolean,
            () if name.is("timestamp timestamptz date datetime") => Self::Time,
            () if name.is("json jsonb") => Self::Json,
            () => return None,
        })
    }

    pub(super) fn of_name(name: &str) -> Self {
        // `createdAt` and `created_at` both end in `at`.
        let is_camel = name.contains(char::is_lowercase);
        let capital = name.rfind(|it: char| it.is_ascii_uppercase()).filter(|_| is_camel);
        let (last, name) =
            (name[capital.unwrap_or(0)..].to_ascii_lowercase(), name.to_ascii_lowercase());
        let (first, last) = (name.split('_').next(), last.rsplit('_').next().unwrap_or_default());
        match (listed(&NOUNS, last), first) {
            (_, Some("is" | "has" | "can")) => Self::Boolean,
            (None, Some("total" | "num" | "n" | "count")) => Self::Integer,
            (kind, _) => kind.unwrap_or(Self::Text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Column {
    pub name: String,
    pub kind: Kind,
    pub value: String,
}

impl Column {
    pub(super) fn new(name: &str, kind: Kind, value: &str) -> Self {
        Self { name: name.into(), kind, value: value.into() }
    }
}

fn listed<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(names, _)| names.split('|').any(|it| it == name)).map(|(_, value)| *value)
}

pub(super) fn by_name(name: &str, dialect: Dialect) -> Column {
    let kind = Kind::of_name(name);
    match known(&name.to_ascii_lowercase(), false, dialect) {
        Some(column) => Column { name: name.into(), ..column },
        None => Column::new(name, kind, kind.sample()),
    }
}

/// The value of a well-known column or function, whatever its alias.
pub(super) fn known(name: &str, is_call: bool, dialect: Dialect) -> Option<Column> {
    let is_postgres = dialect == Dialect::Postgres;
    let text = match name {
        "version" if is_call && is_postgres => Some("PostgreSQL 16.4 on x86_64-pc-linux-gnu"),
        "version" if is_call => Some(MYSQL_VERSION),
        "json_agg" | "jsonb_agg" | "json_arrayagg" => {
            return Some(Column::new(name, Kind::Json, &format!("[{}]", Kind::Json.sample())));
        }
        _ if is_postgres && SCHEMAS.split('|').any(|it| it == name) => Some("public"),
        _ => listed(&CATALOGUE, name),
    };
    let function = || listed(&FUNCTIONS, name).filter(|_| is_call);
    (text.map(|text| Column::new(name, Kind::Text, text)))
        .or_else(|| function().map(|kind| Column::new(name, kind, kind.sample())))
}

/// A setting of the server.
pub(super) fn setting(name: &str, dialect: Dialect) -> Column {
    let reported = POSTGRES_SETTINGS.iter().find(|(it, _)| it.eq_ignore_ascii_case(name));
    let (kind, value) = match (dialect, name) {
        (Dialect::Postgres, "server_version_num") => (Kind::Text, "160004"),
        (Dialect::Postgres, "search_path") => (Kind::Text, "public"),
        (Dialect::Postgres, _) if name.contains("isolation") => (Kind::Text, "read committed"),
        (Dialect::Postgres, _) if name.starts_with("max_") => (Kind::Text, "63"),
        (Dialect::Postgres, _) => (Kind::Text, reported.map_or("off", |(_, value)| value)),
        (_, "version") => (Kind::Text, MYSQL_VERSION),
        (_, "version_comment") => (Kind::Text, "MySQL Community Server"),
        (_, "sql_mode") => (Kind::Text, "STRICT_TRANS_TABLES"),
        (_, "max_allowed_packet") => (Kind::Integer, "2097152"),
        _ if name.contains("isolation") => (Kind::Text, "REPEATABLE-READ"),
        _ if name.contains("character_set") => (Kind::Text, "utf8mb4"),
        _ if name.contains("collation") => (Kind::Text, "utf8mb4_general_ci"),
        _ if name.contains("time_zone") => (Kind::Text, "UTC"),
        _ => (Kind::Integer, "0"),
    };
    Column::new(name, kind, value)
}
