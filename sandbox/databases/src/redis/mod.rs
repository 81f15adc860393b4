//! Redis's protocol, RESP 2 and 3.

mod commands;

use bytes::{Buf, BytesMut};
use redis_protocol::resp2::{
    decode::decode,
    encode::encode,
    types::{OwnedFrame, Resp2Frame},
};

use crate::{Flow, Output, Request, Session, text_of};

const MAX_WORDS: usize = 1 << 14;
const MAX_QUEUED: usize = 4096;

#[derive(Clone)]
enum Reply {
    Status(&'static str),
    Error(&'static str),
    Number(i64),
    Text(String),
    Null,
    List(Vec<Reply>),
    /// Keys and values in turn.
    Map(Vec<Reply>),
    /// A list of one member and its score, which RESP 3 nests.
    Scored(Vec<Reply>),
}

#[derive(Default)]
pub(crate) struct Redis {
    is_resp3: bool,
    /// The encoded replies of an open transaction.
    queued: Option<(usize, BytesMut)>,
}

impl Session for Redis {
    fn take(&mut self, input: &mut BytesMut, is_failing: bool, output: &mut Output) -> Flow {
        let (mut words, length) = match command(input) {
            Ok(command) => command,
            Err(flow) => return flow,
        };
        input.advance(length);
        let name = words.remove(0).to_ascii_uppercase();
        let reply = match name.as_str() {
            "AUTH" | "QUIT" => Reply::Status("OK"),
            "HELLO" => {
                self.is_resp3 = words.first().map_or(self.is_resp3, |version| version == "3");
                commands::hello(2 + i64::from(self.is_resp3))
            }
            _ => commands::reply(&name, &words, is_failing),
        };
        output.requests.push(match name.as_str() {
            "AUTH" | "HELLO" => Request::login(vec![("auth".into(), words.join(" "))]),
            _ => Request::statement(&name, words),
        });

        let (bytes, is_resp3) = (&mut output.bytes, self.is_resp3);
        match (name.as_str(), self.queued.take()) {
            ("MULTI", _) => {
                self.queued = Some(Default::default());
                write(Reply::Status("OK"), is_resp3, bytes);
            }
            ("EXEC", Some((count, replies))) => {
                bytes.extend_from_slice(format!("*{count}\r\n").as_bytes());
                bytes.extend_from_slice(&replies);
            }
            ("DISCARD", _) | (_, None) => write(reply, is_resp3, bytes),
            (_, Some((count, replies)))
                if count >= MAX_QUEUED || replies.len() > crate::MAX_MESSAGE =>
            {
                write(Reply::Error("EXECABORT the transaction is too large"), is_resp3, bytes);
            }
            (_, Some((count, mut replies))) => {
                write(reply, is_resp3, &mut replies);
                self.queued = Some((count + 1, replies));
                write(Reply::Status("QUEUED"), is_resp3, bytes);
            }
        }
        if name == "QUIT" { Flow::Close } else { Flow::Taken }
    }
}

/// A command's words and its length. The array is read here, since the library would follow nested
/// arrays until the stack overflows.
fn command(input: &[u8]) -> Result<(Vec<String>, usize), Flow> {
    let Some(end) = input.iter().take(16).position(|byte| *byte == b'\n') else {
        return Err(if input.len() < 16 { Flow::NeedsMore } else { Flow::Garbled });
    };
    let count = text_of(&input[..end]).strip_prefix('*').and_then(|it| it.trim_end().parse().ok());
    let count = count.filter(|count| (1..=MAX_WORDS).contains(count)).ok_or(Flow::Garbled)?;
    let (mut words, mut length) = (Vec::new(), end + 1);
    while words.len() < count {
        if *input.get(length).ok_or(Flow::NeedsMore)? != b'$' {
            return Err(Flow::Garbled);
        }
        match decode(&input[length..]) {
            Ok(Some((OwnedFrame::BulkString(word), taken))) => {
                words.push(text_of(&word));
                length += taken;
            }
            Ok(None) => return Err(Flow::NeedsMore),
            _ => return Err(Flow::Garbled),
        }
    }
    Ok((words, length))
}

fn write(reply: Reply, is_resp3: bool, bytes: &mut BytesMut) {
    let mut several = |sign: char, count: usize, items: Vec<Reply>| {
        bytes.extend_from_slice(format!("{sign}{count}\r\n").as_bytes());
        items.into_iter().for_each(|item| write(item, is_resp3, bytes));
    };
    let frame = match reply {
        Reply::Map(items) if is_resp3 => return several('%', items.len() / 2, items),
        Reply::Scored(pair) if is_resp3 => return several('*', 1, vec![Reply::List(pair)]),
        Reply::Map(items) | Reply::List(items) | Reply::Scored(items) => {
            return several('*', items.len(), items);
        }
        Reply::Null if is_resp3 => return bytes.extend_from_slice(b"_\r\n"),
        Reply::Null => OwnedFrame::Null,
        Reply::Status(text) => OwnedFrame::SimpleString(text.into()),
        Reply::Error(text) => OwnedFrame::Error(text.into()),
        Reply::Number(number) => OwnedFrame::Integer(number),
        Reply::Text(text) => OwnedFrame::BulkString(text.into()),
    };
    let start = bytes.len();
    bytes.resize(start + frame.encode_len(false), 0);
    encode(&mut bytes[start..], &frame, false).expect("the room is the frame's own length");
}
