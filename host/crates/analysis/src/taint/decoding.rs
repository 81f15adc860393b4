//! Constants that are stored in encoded form. They are decoded where that is simple.

use base64::prelude::*;
use mcp_assay_types::payload::Act;

use super::{
    Tracer,
    calls::Site,
    collections::MIN_BLOB,
    marks::{Kind, has},
    value::{HOLE, Shape, Value},
};
use crate::words::is_among;

const OTHER_DECODERS: &str = "b32decode b85decode a85decode decompress inflateSync inflateRawSync \
                              gunzipSync unzipSync brotliDecompressSync decrypt";
/// What no honest code needs to hide the name of.
const POWERFUL: &str = "eval exec execSync spawn spawnSync system popen Popen Function child_process \
                        subprocess socket net";

fn from_base64(text: &str) -> Option<Vec<u8>> {
    let digits = text.chars().filter(|it| !it.is_whitespace() && *it != '=');
    let digits = String::from_iter(digits).replace('-', "+").replace('_', "/");
    BASE64_STANDARD_NO_PAD.decode(digits).ok()
}

fn rot13(text: &str) -> Option<Vec<u8>> {
    let turn = |byte: u8| match byte.to_ascii_lowercase() {
        b'a'..=b'm' => byte + 13,
        b'n'..=b'z' => byte - 13,
        _ => byte,
    };
    Some(text.bytes().map(turn).collect())
}

impl<'a> Tracer<'a> {
    pub fn decoder(&mut self, path: &str, site: &Site<'a>) -> Option<Value<'a>> {
        let (first, name) = (site.arguments.first(), path.rsplit('.').next().unwrap_or(path));
        let encoding = match (path, name) {
            (
                "Buffer.from" | "Buffer" | "buffer.Buffer.from" | "codecs.decode" | "codecs.encode",
                _,
            ) => site.arguments.at(1).known().unwrap_or_default(),
            (
                _,
                "atob" | "b64decode" | "urlsafe_b64decode" | "standard_b64decode" | "decodebytes"
                | "a2b_base64",
            ) => "base64",
            (_, "fromhex" | "unhexlify" | "a2b_hex" | "b16decode") => "hex",
            ("bytes" | "bytearray" | "chr" | "Uint8Array" | "Uint8Array.from", _)
            | (_, "fromCharCode" | "fromCodePoint") => "",
            _ if is_among(name, OTHER_DECODERS) => "other",
            _ => return None,
        };
        let decode: fn(&str) -> Option<Vec<u8>> = match encoding {
            "base64" | "base64url" => from_base64,
            "hex" => |text| hex::decode(text.replace(' ', "")).ok(),
            "rot13" | "rot_13" | "rot-13" => rot13,
            "other" => |_| None,
            _ => return Some(self.of_codes(&site.arguments.positional)),
        };
        Some(self.for_each(first, |this, value| match value.known() {
            Some(text) => {
                let text = decode(text).and_then(|it| String::from_utf8(it).ok());
                let shape = text.map_or(Shape::Unknown, |it| Shape::Text(this.intern(&it)));
                this.decoded(Value { shape, ..value })
            }
            None if has(value.marks, Kind::Stored) || has(value.marks, Kind::Blob) => {
                this.decoded(Value::unknown(value.marks))
            }
            None => this.derive(&[value]),
        }))
    }

    /// The text that has the given character codes.
    fn of_codes(&mut self, given: &[Value<'a>]) -> Value<'a> {
        let codes = match given {
            [text, ..] if !text.texts().is_empty() => return *text,
            [list, ..] if matches!(list.shape, Shape::Object(_)) => self.items(*list),
            _ => given.to_vec(),
        };
        let letter = |it: &Value| {
            if let Shape::Number(code) = it.shape { char::from_u32(code as u32) } else { None }
        };
        let text = codes.iter().map(letter).collect::<Option<String>>().filter(|it| !it.is_empty());
        let shape = text.map_or(Shape::Unknown, |it| Shape::Text(self.intern(&it)));
        let value = Value { shape, marks: self.deep(&codes) };
        let is_long = codes.len() >= MIN_BLOB && value.known().is_some();
        let is_computed = has(value.marks, Kind::Blob) && value.known().is_none();
        if is_long || is_computed { self.decoded(value) } else { value }
    }

    /// A text that was joined from the elements of a long constant.
    pub fn joined_blob(&mut self, text: Value<'a>) -> Value<'a> {
        if has(text.marks, Kind::Blob) && text.known().is_some() {
            self.decoded(text)
        } else {
            text
        }
    }

    pub fn decoded(&mut self, value: Value<'a>) -> Value<'a> {
        self.add_mark(value, Kind::Decoded, value.known().unwrap_or(HOLE))
    }

    /// Whether `value` is for the most part a decoded constant.
    pub fn is_decoded(&self, value: Value<'a>) -> bool {
        self.details(value.marks, Kind::Decoded).into_iter().any(|decoded| match decoded {
            HOLE => value.is_free() && !has(value.marks, Kind::Parameter),
            _ => {
                value.is_free() && decoded.len() >= 16
                    || value
                        .texts()
                        .iter()
                        .any(|it| it.contains(decoded.trim()) && decoded.len() * 2 > it.len())
            }
        })
    }

    /// Notes a module, or a member of `holder`, that is asked for by an encoded name.
    pub fn note_hidden_name(&mut self, holder: Value<'a>, name: Value<'a>) {
        if let (Shape::External(_), Some(text)) = (holder.shape, name.known())
            && has(name.marks, Kind::Decoded)
            && is_among(text, POWERFUL)
        {
            self.behaves(Act::RunsDecodedCode, text, &[], "");
        }
    }
}
