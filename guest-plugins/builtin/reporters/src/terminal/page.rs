//! Lines of a fixed width. All text passes through here, and is made safe on the way.

use report_view::text::visible;
use unicode_width::UnicodeWidthChar;

/// The parameters of an ANSI style.
#[derive(Clone, Copy, PartialEq)]
pub struct Style(&'static str);

impl Style {
    pub const PLAIN: Self = Self("");
    pub const BOLD: Self = Self("1");
    pub const DIM: Self = Self("2");
    pub const RED: Self = Self("31");
    pub const GREEN: Self = Self("32");
    pub const CYAN: Self = Self("36");
    pub const CRITICAL: Self = Self("1;35");
    pub const BAD: Self = Self("1;31");
    pub const WARNING: Self = Self("1;33");
    pub const GOOD: Self = Self("1;32");
    pub const MINOR: Self = Self("1;34");
}

pub type Span<'a> = (&'a str, Style);
type Cell = (char, Style);

/// The width of the column of labels.
const GUTTER: usize = 10;

pub struct Page {
    text: String,
    width: usize,
    color: bool,
}

impl Page {
    pub fn new(width: usize, color: bool) -> Self {
        Self { text: String::new(), width: width.clamp(40, 200), color }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        let rule = "─".repeat(self.width.saturating_sub(title.len() + 1));
        self.paragraph(&[(title, Style::BOLD), (" ", Style::PLAIN), (&rule, Style::DIM)]);
    }

    /// Text from the left edge.
    pub fn paragraph(&mut self, spans: &[Span]) {
        self.hanging(Vec::new(), 0, spans);
    }

    /// Text to the right of a label, which stands at the left edge.
    pub fn entry(&mut self, label: Span, spans: &[Span]) {
        self.hanging(cells(&[label]), GUTTER, spans);
    }

    /// Text to the right of a dim label, which stands against it.
    pub fn field(&mut self, label: &str, spans: &[Span]) {
        let label = format!("{label:>width$}", width = GUTTER - 2);
        self.hanging(cells(&[(&label, Style::DIM)]), GUTTER, spans);
    }

    /// Text to the right of a label, in a column that starts at `indent`.
    pub fn row(&mut self, label: Span, indent: usize, spans: &[Span]) {
        self.hanging(cells(&[label]), indent.min(self.width / 2), spans);
    }

    fn hanging(&mut self, mut lead: Vec<Cell>, indent: usize, spans: &[Span]) {
        if !lead.is_empty() && columns(&lead) >= indent {
            wrap(&lead, self.width).into_iter().for_each(|line| self.emit(line.to_vec()));
            lead.clear();
        }
        for line in wrap(&cells(spans), self.width - indent) {
            let mut whole = std::mem::take(&mut lead);
            whole.extend(vec![(' ', Style::PLAIN); indent - columns(&whole)]);
            whole.extend(line);
            self.emit(whole);
        }
    }

    fn emit(&mut self, mut line: Vec<Cell>) {
        while line.last().is_some_and(|(character, _)| *character == ' ') {
            line.pop();
        }
        // In a GitHub Actions log, a line that starts with two colons is a command to the runner.
        let start = line.iter().take_while(|(character, _)| character.is_whitespace()).count();
        if let [(first @ ':', _), (':', _), ..] = &mut line[start..] {
            *first = '∶';
        }
        for run in line.chunk_by(|left, right| left.1 == right.1) {
            let (style, characters) = (run[0].1, run.iter().map(|(character, _)| *character));
            if self.color && style != Style::PLAIN {
                self.text.extend(["\x1b[", style.0, "m"]);
                self.text.extend(characters);
                self.text.push_str("\x1b[0m");
            } else {
                self.text.extend(characters);
            }
        }
        self.text.push('\n');
    }
}

fn cells(spans: &[Span]) -> Vec<Cell> {
    let mut cells = Vec::new();
    for (text, style) in spans {
        // CI runners also take `##[...]` for a command, anywhere in a line.
        let safe = visible(text).replace("##[", "##\\[").replace("##vso[", "##vso\\[");
        cells.extend(safe.chars().map(|character| (character, *style)));
    }
    cells
}

fn columns(cells: &[Cell]) -> usize {
    cells.iter().map(|(character, _)| character.width().unwrap_or(0)).sum()
}

/// Breaks at spaces, and inside a word only if no line could hold it.
fn wrap(mut rest: &[Cell], width: usize) -> Vec<&[Cell]> {
    let is_space = |cell: &Cell| cell.0 == ' ';
    let mut lines = Vec::new();
    loop {
        let mut used = 0;
        let overflow = rest.iter().position(|cell| {
            used += columns(&[*cell]);
            used > width
        });
        let Some(overflow) = overflow else {
            lines.push(rest);
            return lines;
        };
        let space = rest[..=overflow].iter().rposition(is_space).filter(|&space| {
            let word = rest[space + 1..].split(is_space).next().unwrap_or_default();
            space > 0 && columns(word) <= width
        });
        let (line, tail) = rest.split_at(space.unwrap_or(overflow));
        lines.push(line);
        rest = &tail[tail.iter().take_while(|cell| is_space(cell)).count()..];
        if rest.is_empty() {
            return lines;
        }
    }
}
