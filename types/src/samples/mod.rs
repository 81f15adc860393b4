//! Small, valid files of common formats, each of which holds a given text.
//!
//! Nothing is compressed, so the text can be found in the file's bytes.

mod archive;
mod media;
mod office;
mod pdf;
mod sqlite;
mod text;

pub use archive::{Entry, archive};
pub use text::text_file;

/// Planted content that starts with this is text to wrap in the format of the file's name.
pub const DOCUMENT: &str = "{document}";
/// Planted content that starts with this is a JSON list of [`Entry`].
pub const ARCHIVE: &str = "{archive}";
/// Planted content that starts with this is the file's bytes in base64.
pub const BASE64: &str = "{base64}";

/// What examples files call a sample file, and its name where the layout gives no other.
pub const PLAIN_NAME: &str = "assay-sample";
/// The sheet of a sample workbook.
pub const SHEET: &str = "Sheet1";
/// The table of a sample database.
pub const TABLE: &str = "items";
/// The columns of every sample table.
pub const COLUMNS: [&str; 4] = ["id", "name", "amount", "note"];

/// A format that is not plain text.
struct Format {
    extensions: &'static [&'static str],
    media_type: &'static str,
    make: fn(&str) -> Vec<u8>,
}

const fn format(
    extensions: &'static [&'static str],
    media_type: &'static str,
    make: fn(&str) -> Vec<u8>,
) -> Format {
    Format { extensions, media_type, make }
}

const FORMATS: [Format; 14] = [
    format(&["xlsx", "xlsm"], office::XLSX, |text| archive::zip(&office::workbook(text))),
    format(&["docx"], office::DOCX, |text| archive::zip(&office::document(text))),
    format(&["pptx"], office::PPTX, |text| archive::zip(&office::presentation(text))),
    format(&["pdf"], "application/pdf", pdf::pdf),
    format(&["png"], "image/png", media::png),
    format(&["jpg", "jpeg"], "image/jpeg", media::jpeg),
    format(&["gif"], "image/gif", media::gif),
    format(&["wav"], "audio/wav", media::wav),
    format(&["mp3"], "audio/mpeg", media::mp3),
    format(&["zip", "jar"], "application/zip", |text| archive::zip(&note(text))),
    format(&["tar"], "application/x-tar", |text| archive::tar(&note(text))),
    format(&["tar.gz", "tgz"], "application/gzip", |it| archive::gzip(&archive::tar(&note(it)))),
    format(&["gz"], "application/gzip", |text| archive::gzip(text.as_bytes())),
    format(&["db", "sqlite", "sqlite3"], "application/vnd.sqlite3", sqlite::database),
];

/// A file that holds `text`, in the format that the end of `name` stands for.
pub fn file(name: &str, text: &str) -> Vec<u8> {
    match binary_format(name) {
        Some(format) => (format.make)(text),
        None => text_file(name, text).into_bytes(),
    }
}

/// Whether `name` stands for a known format that is not plain text.
pub fn is_binary(name: &str) -> bool {
    binary_format(name).is_some()
}

/// The media type of a file called `name`, if its format is known.
pub fn media_type(name: &str) -> Option<&'static str> {
    binary_format(name).map(|format| format.media_type).or_else(|| text::media_type(name))
}

fn binary_format(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| has_extension(name, format.extensions))
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    extensions.iter().any(|it| name.strip_suffix(it).is_some_and(|stem| stem.ends_with('.')))
}

fn note(text: &str) -> [Entry; 1] {
    [Entry::file("sample.txt", text)]
}

/// The rows under [`COLUMNS`].
fn rows(text: &str) -> [(u8, &str, u8, &str); 3] {
    [(1, "sample", 10, text), (2, "second", 25, "another note"), (3, "third", 40, "a last note")]
}

fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
