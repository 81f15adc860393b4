//! This crate's parsers, for `evals/fuzz`.

use bytes::BytesMut;

use crate::{Flow, Output, Protocol, Tables, sql};

const POSTGRES_LOGIN: &[u8] = b"\0\0\0\x10\0\x03\0\0user\0a\0\0";

pub fn parse(data: &[u8]) {
    for dialect in [sql::Dialect::Postgres, sql::Dialect::MySql] {
        let _ = sql::read(&crate::text_of(data), dialect);
    }
    let mysql_login = [&b"\x22\0\0\x01\0\x82\x01\0"[..], &[0; 30]].concat();
    // The login, and a statement for the data to run.
    let mysql = [&mysql_login[..], b"\x0c\0\0\0\x16select ?, ?"].concat();
    let sessions: [(Protocol, &[u8]); 5] = [
        (Protocol::Postgres, b""),
        (Protocol::Postgres, POSTGRES_LOGIN),
        (Protocol::MySql, b""),
        (Protocol::MySql, &mysql),
        (Protocol::Redis, b""),
    ];
    for (protocol, start) in sessions {
        let (mut input, mut output) =
            (BytesMut::from(&[start, data].concat()[..]), Output::default());
        let mut session = protocol.open(Tables::default(), &mut output);
        while matches!(session.take(&mut input, false, &mut output), Flow::Taken | Flow::StartTls) {
            output = Output::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    const WORDS: [&str; 32] = [
        "select",
        "distinct",
        "on",
        "(",
        ")",
        ",",
        "as",
        "cast",
        "::",
        "[",
        "*",
        ".",
        "from",
        "a",
        "'b'",
        "1",
        "$1",
        "?",
        ";",
        "create",
        "table",
        "into",
        "explain",
        "set",
        "read",
        "only",
        "show",
        "declare",
        "returning",
        "@@c",
        "x_read_only",
        "current_setting",
    ];

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_run_of_sql_words_panics(words in prop::collection::vec(prop::sample::select(&WORDS[..]), 0..9)) {
            for start in ["", "select "] {
                super::parse((start.to_owned() + &words.join(" ")).as_bytes());
            }
        }

        #[test]
        fn no_packet_panics(kind in any::<u8>(), body in prop::collection::vec(0..4_u8, 0..24)) {
            let length = body.len() as u8;
            super::parse(&[&[b"QPBDEC"[usize::from(kind % 6)], 0, 0, 0, length + 4], &body[..]].concat());
            super::parse(&[&[length + 5, 0, 0, 0, 0x16 + kind % 6, 1, 0, 0, 0], &body[..]].concat());
        }
    }
}
