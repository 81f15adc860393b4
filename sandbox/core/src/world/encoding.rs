//! Reads a file's bytes as text, and writes the text back so that nothing but its secrets changes.
//!
//! These files are the server's input, so none can be refused with advice to save it again. A secret
//! in a file that is misread would reach the server, so every likely encoding is tried.

/// A file with a zero among this many first bytes is binary, unless it is UTF-16.
pub(super) const HEAD_BYTES: usize = 1024;
/// UTF-16 hardly ever has this many printable bytes in a row.
const ASCII_RUN: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    /// Stands for any encoding with one byte for each character.
    Latin1,
    Utf16 {
        is_big_endian: bool,
    },
    /// Partly UTF-16, as PowerShell's `>>` leaves a file. It is written back as UTF-8.
    Mixed,
}

impl Encoding {
    /// By a file's first bytes. `None` for a binary file.
    pub fn guess(head: &[u8]) -> Option<Self> {
        match head {
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => {
                Some(Self::Utf16 { is_big_endian: false })
            }
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => {
                Some(Self::Utf16 { is_big_endian: true })
            }
            _ => head.iter().take(HEAD_BYTES).all(|byte| *byte != 0).then_some(Self::Utf8),
        }
    }

    /// `None` for a binary file. Only one that `is_private` is read in more than one encoding.
    pub fn decode(bytes: Vec<u8>, is_private: bool) -> Option<(String, Self)> {
        let is_ascii = |run: &[u8]| run.iter().all(u8::is_ascii_graphic);
        match Self::guess(&bytes) {
            Some(Self::Utf16 { .. }) if is_private && bytes.windows(ASCII_RUN).any(is_ascii) => {
                Self::decode_mixed(&bytes)
            }
            Some(encoding @ Self::Utf16 { is_big_endian }) => {
                let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
                Some((String::from_utf16_lossy(&units), encoding))
            }
            _ if is_private && bytes.contains(&0) => Self::decode_mixed(&bytes),
            Some(_) => Some(match String::from_utf8(bytes) {
                Ok(text) => (text, Self::Utf8),
                Err(other) => {
                    (other.as_bytes().iter().copied().map(char::from).collect(), Self::Latin1)
                }
            }),
            None => None,
        }
    }

    /// Without its zeros and its byte order marks, Latin text in UTF-16 is ASCII.
    fn decode_mixed(bytes: &[u8]) -> Option<(String, Self)> {
        let text: String = bytes.utf8_chunks().map(|chunk| chunk.valid()).collect();
        let text = text.replace('\0', "");
        (!text.contains(|c: char| c.is_control() && !c.is_whitespace()))
            .then_some((text, Self::Mixed))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 | Self::Mixed => text.into(),
            Self::Latin1 => text.chars().map(|character| character as u8).collect(),
            Self::Utf16 { is_big_endian } => {
                let bytes = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                text.encode_utf16().flat_map(bytes).collect()
            }
        }
    }
}
