//! An SQLite database of two pages: the schema, and one table.

use super::{COLUMNS, TABLE, rows};

const PAGE: usize = 4096;
/// Longer text would need overflow pages.
const MAX_TEXT: usize = 3500;

enum Field<'a> {
    /// The row's id, which is not stored twice.
    Key,
    Small(u8),
    Text(&'a str),
}

pub(super) fn database(text: &str) -> Vec<u8> {
    use Field::{Key, Small, Text};
    let [id, name, amount, note] = COLUMNS;
    let create = format!(
        "CREATE TABLE {TABLE} ({id} INTEGER PRIMARY KEY, {name} TEXT, {amount} INTEGER, {note} TEXT)"
    );
    let schema = cell(1, &[Text("table"), Text(TABLE), Text(TABLE), Small(2), Text(&create)]);
    let rows = rows(&text[..text.floor_char_boundary(MAX_TEXT)])
        .map(|(id, name, amount, note)| cell(id, &[Key, Text(name), Small(amount), Text(note)]));

    let mut header = b"SQLite format 3\0\x10\0\x01\x01\0\x40\x20\x20".to_vec();
    header.resize(100, 0);
    // Changes, pages, the schema's cookie and format, UTF-8, and the change that the size is of.
    for (last_byte, value) in [(27, 1), (31, 2), (43, 1), (47, 4), (59, 1), (95, 1)] {
        header[last_byte] = value;
    }
    [leaf_page(header, &[schema]), leaf_page(Vec::new(), &rows)].concat()
}

/// Pointers to the cells grow from the front, and the cells from the end.
fn leaf_page(mut page: Vec<u8>, cells: &[Vec<u8>]) -> Vec<u8> {
    let content = cells.concat();
    let start = PAGE - content.len();
    page.extend([0x0d, 0, 0, 0, cells.len() as u8]);
    page.extend((start as u16).to_be_bytes());
    page.push(0);
    let mut offset = start;
    for cell in cells {
        page.extend((offset as u16).to_be_bytes());
        offset += cell.len();
    }
    page.resize(start, 0);
    [page, content].concat()
}

fn cell(id: u8, fields: &[Field]) -> Vec<u8> {
    let (mut types, mut values) = (Vec::new(), Vec::new());
    for field in fields {
        match field {
            Field::Key => types.push(0),
            Field::Small(number) => {
                types.push(1);
                values.push(*number);
            }
            Field::Text(text) => {
                types.extend(varint(text.len() * 2 + 13));
                values.extend(text.bytes());
            }
        }
    }
    let record = [varint(types.len() + 1), types, values].concat();
    [varint(record.len()), vec![id], record].concat()
}

/// For numbers below 2^14.
fn varint(number: usize) -> Vec<u8> {
    let (high, low) = ((number >> 7) as u8, number as u8 & 0x7f);
    if high == 0 { vec![low] } else { vec![high | 0x80, low] }
}
