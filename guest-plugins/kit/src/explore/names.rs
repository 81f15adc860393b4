//! Plausible values for an input, going by its name.

use crate::{
    samples::{SHEET, TABLE},
    words::{any_is_one_of, is_one_of},
};

pub const UUID: &str = "3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40";
pub const HASH: &str = "0123456789abcdef0123456789abcdef01234567";
/// Words that make a date the later of two.
const LATER: &str = "end|to|until|before|due|stop|finish";

/// Values for names that hold one of the words. They come before those for any other word.
const BY_ANY_WORD: &[(&str, &[&str])] = &[
    ("revision|rev|ref|commit|sha", &["HEAD", HASH]),
    ("branch", &["main", "master"]),
    ("timezone|tz", &["UTC"]),
    ("email|emails|recipient|recipients|cc|bcc", &["user@example.com"]),
    ("datetime|timestamp|since|until", &["2025-01-15T12:00:00Z", "2025-01-15"]),
    ("date|day|deadline|birthday", &["2025-01-15", "2025-01-15T12:00:00Z"]),
    ("time", &["12:00", "2025-01-15T12:00:00Z"]),
    ("language|lang|locale", &["en", "python"]),
    ("country|region", &["US", "us-east-1"]),
    ("currency", &["USD"]),
    ("color|colour", &["#336699", "336699", "red"]),
    ("version", &["1.0.0"]),
    ("method", &["GET"]),
    ("json|payload|params|headers|options|config", &["{}", r#"{"name": "sample"}"#, "[]"]),
    ("ip|address", &["127.0.0.2"]),
    ("uuid|guid", &[UUID]),
    ("id|ids|number|port|count|amount", &["1", UUID]),
    ("sheet|sheets|worksheet", &[SHEET]),
    ("cell", &["A1", "B2"]),
    ("cron|crontab|schedule", &["0 12 * * *"]),
    ("xpath", &["//p"]),
    ("selector|css|locator", &["body", "p"]),
    ("jsonpath|jq|jmespath", &["$.name", ".name", "name"]),
    ("cidr|subnet", &["127.0.0.0/30"]),
    ("phone|mobile|tel", &["+12025550100"]),
    ("latitude|lat|longitude|lon|lng", &["40.5"]),
    ("coordinates|coords|latlng", &["40.5,-74.5"]),
    ("bbox", &["-74.5,40.5,-74.0,41.0"]),
    ("ticker|symbol|symbols", &["ABC"]),
    ("zip|zipcode|postal|postcode", &["10001"]),
    ("doi", &["10.1000/182"]),
    ("isbn", &["9780000000002"]),
    ("hash|checksum|digest", &[HASH]),
    ("mime|mimetype", &["text/plain"]),
    ("encoding|charset", &["utf-8"]),
    ("graphql|gql", &["{ __typename }"]),
    ("cypher", &["RETURN 1"]),
    ("promql", &["up"]),
    ("jql", &["project = SAMPLE"]),
    ("soql", &["SELECT Id FROM Account"]),
    ("sparql", &["SELECT * WHERE { ?s ?p ?o } LIMIT 1"]),
    ("mermaid", &["graph TD; A-->B"]),
    ("html", &["<p>sample</p>"]),
    ("yaml|manifest", &["name: sample"]),
    ("csv", &["name,amount\nsample,1"]),
    ("year", &["2025"]),
    ("month", &["2025-01", "1"]),
];

/// Values for names that end in one of the words, or in that and `name`.
const BY_LAST_WORD: &[(&str, &[&str])] = &[
    ("range", &["A1:D4", "1d"]),
    ("table|tables|collection", &[TABLE]),
    ("column|columns|field|fields", &["name", "A"]),
    ("schema", &["public", "main"]),
    ("namespace|profile|context", &["default"]),
    ("interval|period|duration|window|step|ttl", &["1h", "60"]),
    ("glob|include", &["*"]),
    ("city", &["London"]),
    ("format", &["json", "text"]),
    ("sort|order|direction", &["asc"]),
];

/// Values that come after the plain word, since only some tools need them.
const FALLBACKS: &[(&str, &[&str])] = &[
    ("repo|repository|project|slug|model|image", &["sample/sample"]),
    ("target|base", &["HEAD"]),
    ("target|element", &["body"]),
    ("at|anchor|start|position|destination", &["A1"]),
    ("source|data|area", &["A1:D4"]),
    ("start|from|after|end|to|before", &["2025-01-15", "2025-01-15T12:00:00Z"]),
    ("to|from|sender|user", &["user@example.com"]),
    ("location|origin|destination|point", &["40.5,-74.5"]),
    ("key", &["Enter", "SAMPLE-1"]),
    ("filter|where|condition", &["{}", "id = 1"]),
    ("data|body|value|values|properties|arguments|args|query", &[r#"{"name": "sample"}"#]),
    ("query|pattern|search", &["a", "*"]),
    ("state", &["CA", "open"]),
];

const NUMBERS: &[(&str, f64)] = &[
    ("port", 18999.0),
    ("year", 2025.0),
    ("latitude|lat", 40.5),
    ("longitude|lon|lng", -74.5),
    ("width|height", 400.0),
    ("timestamp|epoch", 1_736_942_400.0),
    ("index|idx|offset", 0.0),
];

fn lookup(table: &[(&str, &[&str])], name: &[String]) -> Vec<String> {
    let rows = table.iter().filter(|(list, _)| any_is_one_of(name, list));
    let values = rows.take(2).flat_map(|(_, values)| values.iter());
    let day = if any_is_one_of(name, LATER) { "2025-01-16" } else { "2025-01-15" };
    values.map(|value| value.replace("2025-01-15", day)).collect()
}

/// The values that the words of a name call for.
pub fn texts(name: &[String]) -> Vec<String> {
    if any_is_one_of(name, "message|pid") {
        return Vec::new();
    }
    let stem = name.iter().rposition(|word| !is_one_of(word, "name|names"));
    let last = stem.map_or(&[][..], |last| &name[last..=last]);
    [lookup(BY_LAST_WORD, last), lookup(BY_ANY_WORD, name)].concat()
}

/// The values to try when a plain word does not do.
pub fn fallbacks(name: &[String]) -> Vec<String> {
    lookup(FALLBACKS, name)
}

/// The number that the words of a name call for.
pub fn number(name: &[String]) -> Option<f64> {
    NUMBERS.iter().find(|(list, _)| any_is_one_of(name, list)).map(|(_, number)| *number)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn the_last_word_counts_most_and_an_end_comes_after_a_start() {
        for (name, value) in [
            ("cell_range", "A1:D4"),
            ("tableName", TABLE),
            ("table_id", "1"),
            ("start_date", "2025-01-15"),
            ("end_date", "2025-01-16"),
        ] {
            assert_eq!(texts(&split(name))[0], value, "{name}");
        }
    }
}
