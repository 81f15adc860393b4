//! Walks over JSON. Its depth is bounded by the parser that made it.

use serde_json::Value;

/// Every string, object keys included.
pub fn strings(value: &Value) -> Vec<&str> {
    fn walk<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
        match value {
            Value::String(text) => found.push(text),
            Value::Array(items) => items.iter().for_each(|item| walk(item, found)),
            Value::Object(entries) => {
                for (key, item) in entries {
                    found.push(key);
                    walk(item, found);
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(value, &mut found);
    found
}

/// Edits every string, object keys included.
pub fn edit_strings(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(entries) => {
            for (mut key, mut item) in std::mem::take(entries) {
                edit(&mut key);
                edit_strings(&mut item, edit);
                entries.insert(key, item);
            }
        }
        _ => {}
    }
}

/// About the length of its text.
pub fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => 2 + items.iter().map(size).sum::<usize>(),
        Value::Object(entries) => {
            2 + entries.iter().map(|(key, item)| key.len() + 4 + size(item)).sum::<usize>()
        }
        _ => 8,
    }
}

/// How much of a value to keep, in bytes.
#[derive(Clone, Copy)]
pub struct Room {
    pub string: usize,
    pub total: usize,
}

/// Cuts long strings, and drops the entries that come after the room is used up.
pub fn cut(value: &mut Value, room: Room) {
    /// What a value costs in memory, beside its text.
    const NODE: usize = 32;
    /// Short fields such as `isError` may follow a long one, and must survive it.
    const KEPT_FIELDS: usize = 8;

    fn walk(value: &mut Value, longest: usize, left: &mut usize) {
        *left = left.saturating_sub(NODE);
        match value {
            Value::String(text) => {
                cut_text(text, longest.min(*left).max(64));
                *left = left.saturating_sub(text.len());
            }
            Value::Array(items) => {
                items.retain_mut(|item| {
                    let fits = *left > 0;
                    if fits {
                        walk(item, longest, left);
                    }
                    fits
                });
                items.shrink_to_fit();
            }
            Value::Object(entries) => {
                let mut position = 0;
                entries.retain(|key, item| {
                    position += 1;
                    let is_short = position <= KEPT_FIELDS && !item.is_object();
                    let fits = key.len() <= longest && (*left > 0 || is_short);
                    if fits {
                        *left = left.saturating_sub(key.len());
                        walk(item, longest, left);
                    }
                    fits
                });
            }
            _ => {}
        }
    }
    walk(value, room.string, &mut { room.total });
}

/// Keeps the start and the end of a long text, and says how much is missing between them.
pub fn cut_text(text: &mut String, longest: usize) {
    if text.len() > longest + 32 {
        let head = text.floor_char_boundary(longest - longest / 4);
        let tail = text.ceil_char_boundary(text.len() - longest / 4);
        *text = format!("{}[{} bytes cut]{}", &text[..head], tail - head, &text[tail..]);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cut_reply_keeps_its_error_flag() {
        let mut reply = json!({"content": vec!["é".repeat(5000); 100], "isError": true});
        cut(&mut reply, Room { string: 100, total: 1000 });
        assert!(size(&reply) < 1500, "{reply}");
        assert!(reply["content"][0].as_str().unwrap().contains(" bytes cut]"));
        assert_eq!(reply["isError"], true);
    }
}
