//! Parses one message of gVisor's system call log.
//!
//! The log does not quote paths or the name of a process, so a program can make a message that
//! reads in more than one way. Every reading is returned, and the true one is always among them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use crate::observe::calls::Address;

const MAX_NAME: usize = 15;
const MAX_READINGS: usize = 16;

/// One way to read a message, as far as the name of the call.
#[derive(Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub process: u32,
    pub call: &'a str,
    pub arguments: &'a str,
    /// Nothing on the way in; on the way out, the value and the error number.
    pub result: Option<(&'a str, u64)>,
}

/// `[PROCESS:THREAD] NAME E call(ARGUMENTS)`, or with `X` and a result.
pub fn parse(message: &str) -> Vec<Line<'_>> {
    // Newer versions put their source line first.
    let message = match message.split_once("] ") {
        Some((source, rest)) if source.starts_with("strace.go:") => rest,
        _ => message,
    };
    let Some((ids, rest)) = message.strip_prefix('[').and_then(|rest| rest.split_once("] ")) else {
        return Vec::new();
    };
    let process = ids.split([':', '(']).next().and_then(|id| id.trim().parse().ok());
    // Each byte of a name that is not UTF-8 has become one character.
    let after_names = rest.char_indices().take(MAX_NAME + 1).map(|(at, _)| &rest[at..]);
    after_names.filter_map(|text| after_name(process?, text)).collect()
}

fn after_name(process: u32, text: &str) -> Option<Line<'_>> {
    if let Some(text) = text.strip_prefix(" E ") {
        let (call, rest) = text.split_once('(')?;
        return Some(Line { process, call, arguments: rest.strip_suffix(')')?, result: None });
    }
    let (call, rest) = text.strip_prefix(" X ")?.split_once('(')?;
    let (arguments, result) = rest.rsplit_once(") = ")?;
    let error = match result.split_once("errno=") {
        Some((_, error)) => error.split(' ').next()?.parse().unwrap_or(u64::MAX),
        None => 0,
    };
    Some(Line { process, call, arguments, result: Some((result.split(' ').next()?, error)) })
}

/// Each way to split `text` into `count` arguments, of which the first `raw` may hold unquoted
/// text. Nothing if there are too many ways.
pub fn split(mut text: &str, count: usize, raw: usize) -> Option<Vec<Vec<&str>>> {
    let mut tail = Vec::new();
    for _ in raw.max(1)..count {
        let Some(at) = last_separator(text) else { return Some(Vec::new()) };
        tail.insert(0, &text[at + 2..]);
        text = &text[..at];
    }
    let starts_argument = |at: &usize| {
        let next = &text[at + 2..];
        let digits = next.strip_prefix("0x").map(|hex| hex.split([' ', ',']).next().unwrap_or(""));
        digits.is_some_and(|hex| u64::from_str_radix(hex, 16).is_ok())
            || next.starts_with("AT_FDCWD ")
            || next.starts_with("<null>")
    };
    let cuts: Vec<_> = text.match_indices(", ").map(|(at, _)| at).filter(starts_argument).collect();
    if cuts.len() > MAX_READINGS {
        return None;
    }
    let mut readings = cut(text, 0, &cuts, raw.max(1));
    readings.iter_mut().for_each(|reading| reading.extend(&tail));
    (readings.len() <= MAX_READINGS).then_some(readings)
}

fn cut<'a>(text: &'a str, from: usize, cuts: &[usize], pieces: usize) -> Vec<Vec<&'a str>> {
    if pieces == 1 {
        return vec![vec![&text[from..]]];
    }
    let starting_at = |(index, at): (usize, &usize)| {
        let mut readings = cut(text, at + 2, &cuts[index + 1..], pieces - 1);
        readings.iter_mut().for_each(|reading| reading.insert(0, &text[from..*at]));
        readings
    };
    cuts.iter().enumerate().flat_map(starting_at).collect()
}

/// The last `, ` outside quotes and brackets.
fn last_separator(text: &str) -> Option<usize> {
    let (bytes, mut quoted, mut depth) = (text.as_bytes(), false, 0);
    (0..bytes.len()).rev().find(|&at| {
        let backslashes = || bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        match bytes[at] {
            b'"' if backslashes().is_multiple_of(2) => quoted = !quoted,
            _ if quoted => {}
            b']' | b'}' | b')' => depth += 1,
            b'[' | b'{' | b'(' => depth -= 1,
            _ => return depth == 0 && bytes[at..].starts_with(b", "),
        }
        false
    })
}

/// Every string in `text` that is quoted as Go does it.
pub fn quoted(text: &str) -> Vec<String> {
    let (mut strings, mut characters) = (Vec::new(), text.chars());
    while characters.any(|character| character == '"') {
        let mut bytes = Vec::new();
        while let Some(mut character) = characters.next().filter(|next| *next != '"') {
            if character == '\\' {
                let escape = characters.next().unwrap_or('\\');
                let mut hex = |digits| {
                    let digits: String = characters.by_ref().take(digits).collect();
                    u32::from_str_radix(&digits, 16).unwrap_or(0xfffd)
                };
                let code = match escape {
                    'x' => {
                        bytes.push(hex(2) as u8);
                        continue;
                    }
                    'u' => hex(4),
                    'U' => hex(8),
                    other => "abtnvfr".find(other).map_or(other.into(), |at| at as u32 + 7),
                };
                character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            }
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
        }
        strings.push(String::from_utf8_lossy(&bytes).into_owned());
    }
    strings
}

/// `POINTER {Family: AF_INET, Addr: 127.0.0.1, Port: 80}`, or the like.
pub fn address(text: &str) -> Option<Address> {
    let (family, rest) = text.split_once("{Family: ")?.1.split_once(", Addr: ")?;
    if family == "AF_UNIX" {
        return Some(Address::Unix(quoted(rest).pop()?.replacen('\0', "@", 1)));
    }
    let (ip, port) = rest.strip_suffix('}')?.split_once(", Port: ")?;
    let ip: IpAddr = if ip.is_empty() { Ipv4Addr::UNSPECIFIED.into() } else { ip.parse().ok()? };
    Some(Address::Ip(SocketAddr::new(ip.to_canonical(), port.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn old_and_new_messages_are_read() {
        for message in [
            "[   7:   9] node X access(0x55 a) = b, 0o1) = 0 (0x0) errno=2 (no such file) (2µs)",
            "strace.go:605] [   7:   9] node X access(0x55 a) = b, 0o1) = -1 errno=2 (none) (2µs)",
        ] {
            let [line] = &parse(message)[..] else { panic!("{message}") };
            assert_eq!((line.process, line.call), (7, "access"));
            assert_eq!((line.arguments, line.result.unwrap().1), ("0x55 a) = b, 0o1", 2));
        }
    }

    #[test]
    fn quoted_strings_and_addresses_are_read() {
        let list = r#"0x1 ["a \"b\"\n\x01é", "\\", "\u2028\xc3\xa9", ""]"#;
        assert_eq!(quoted(list), ["a \"b\"\n\x01é", "\\", "\u{2028}é", ""]);
        let ip = address("0x7f {Family: AF_INET6, Addr: ::1, Port: 80}");
        assert_eq!(ip, Some(Address::Ip("[::1]:80".parse().unwrap())));
        let unix = address(r#"0x7f {Family: AF_UNIX, Addr: "\x00a, Port: 1"}"#);
        assert_eq!(unix, Some(Address::Unix("@a, Port: 1".into())));
    }

    const HOSTILE: &str = r#"(, 0x1 |, |\) = | X unlink\(| E |["\\\[\]{}\n]|é|a){0,6}"#;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_name_or_path_hides_the_true_reading(
            name in HOSTILE, folder in HOSTILE, path in HOSTILE, argument in HOSTILE,
        ) {
            let name: String = name.chars().take(MAX_NAME).collect();
            let truth = [
                format!("0x3 /{folder}"),
                format!("0x7f00 {path}"),
                format!("0x7f10 [{argument:?}, \"b\"]"),
                "0x7f20 []".into(),
                "0x0".into(),
            ];
            let message =
                format!("[   2:   2] {name} X execveat({}) = 0 (0x0) (1ms)", truth.join(", "));
            let lines = parse(&message);
            let line = lines.iter().find(|line| line.call == "execveat").unwrap();
            prop_assert!(split(line.arguments, 5, 2).unwrap().iter().any(|found| *found == truth));
        }

        #[test]
        fn nothing_panics(text in r"(\[ 1: 1\] a X )?\PC{0,40}", count in 1..6_usize) {
            parse(&text);
            split(&text, count, count.min(4));
            address(&text);
            quoted(&text);
        }
    }
}
