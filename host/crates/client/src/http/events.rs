//! Server-sent events, with a bound on each.

use std::time::Duration;

use crate::limits;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// Empty means `message`.
    pub name: String,
    pub data: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct TooLarge;

#[derive(Default)]
pub struct EventParser {
    line: Vec<u8>,
    event: Event,
    after_return: bool,
    pending_id: Option<String>,
    /// Where to resume a broken stream.
    pub last_id: Option<String>,
    /// How long to wait before that.
    pub retry: Option<Duration>,
}

impl EventParser {
    /// Returns the events that `chunk` completes, without those that have no data.
    pub fn feed(&mut self, mut chunk: &[u8]) -> Result<Vec<Event>, TooLarge> {
        let mut events = Vec::new();
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_return) && chunk[0] == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            self.line.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            if self.line.len() + self.event.data.len() > limits::FRAME_BYTES {
                return Err(TooLarge);
            }
            let Some(end) = end else { break };
            self.after_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            events.extend(self.end_line());
        }
        Ok(events)
    }

    /// Forgets the part of an event that a broken stream left behind.
    pub fn restart(&mut self) {
        *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::default() };
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            self.last_id = self.pending_id.take().or(self.last_id.take());
            let mut event = std::mem::take(&mut self.event);
            event.data.pop();
            return (!event.data.is_empty()).then_some(event);
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let (field, value) = match memchr::memchr(b':', line) {
            Some(colon) => (&line[..colon], &line[colon + 1..]),
            None => (line, &[][..]),
        };
        let value = value.strip_prefix(b" ").unwrap_or(value);
        let text = || String::from_utf8_lossy(&value[..value.len().min(4096)]).into_owned();
        match field {
            b"data" => {
                self.event.data.extend_from_slice(value);
                self.event.data.push(b'\n');
            }
            b"event" => self.event.name = text(),
            b"id" => self.pending_id = Some(text()),
            b"retry" => self.retry = text().parse().ok().map(Duration::from_millis).or(self.retry),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_same_events_however_the_stream_is_cut() {
        let stream = "\u{feff}id: 1\r\nretry: 250\r\ndata:\r\n\r\n: hello\n\nevent: endpoint\rdata: a\rdata:b\r\rid: 2\ndata: cut";
        for size in 1..stream.len() {
            let mut parser = EventParser::default();
            let events: Vec<_> = stream
                .as_bytes()
                .chunks(size)
                .flat_map(|chunk| parser.feed(chunk).unwrap())
                .collect();
            assert_eq!(events, [Event { name: "endpoint".into(), data: b"a\nb".into() }]);
            assert_eq!(parser.last_id.as_deref(), Some("1"));
            assert_eq!(parser.retry, Some(Duration::from_millis(250)));
        }
    }

    #[test]
    fn an_event_of_endless_lines_is_refused() {
        let mut parser = EventParser::default();
        let line = format!("data: {}\n", "x".repeat(1 << 20));
        assert!((0..17).any(|_| parser.feed(line.as_bytes()) == Err(TooLarge)));
    }
}
