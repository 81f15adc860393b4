//! Text that satisfies a schema's `pattern`.

use regex_lite::{Regex, RegexBuilder};
use regex_syntax::{
    ParserBuilder,
    hir::{Class, Hir, HirKind},
};

const MAX_PATTERN: usize = 1024;
const MAX_PROGRAM: usize = 64 * 1024;
const MAX_NESTING: u32 = 32;
/// Bounds both the length of a sample and the work of making it.
const MAX_STEPS: usize = 2048;

pub struct Pattern {
    tree: Hir,
    /// Absent if it would be too large.
    matcher: Option<Regex>,
}

impl Pattern {
    /// `None` for a pattern that is too long or uses syntax that is not understood.
    pub fn new(source: &str) -> Option<Self> {
        if source.len() > MAX_PATTERN {
            return None;
        }
        let source = simplify(source);
        let mut parser = ParserBuilder::new();
        let tree = parser.unicode(false).utf8(false).nest_limit(MAX_NESTING).build().parse(&source);
        let matcher = RegexBuilder::new(&source).size_limit(MAX_PROGRAM).build().ok();
        Some(Self { tree: tree.ok()?, matcher })
    }

    pub fn allows(&self, text: &str) -> bool {
        self.matcher.as_ref().is_none_or(|matcher| matcher.is_match(text))
    }

    /// Matches of growing length, to get past a `minLength` of `least`.
    pub fn samples(&self, least: usize) -> impl Iterator<Item = String> {
        [1, 0, least / 2, least].into_iter().filter_map(|repeats| {
            let (mut bytes, mut steps) = (Vec::new(), MAX_STEPS);
            write(&self.tree, u32::try_from(repeats).ok()?, &mut bytes, &mut steps)?;
            String::from_utf8(bytes).ok()
        })
    }
}

/// Drops look-arounds, and turns Unicode classes into their ASCII part.
fn simplify(source: &str) -> String {
    let source = source.replace(r"\p{L}", r"\w").replace(r"\p{N}", r"\d");
    let (mut kept, mut skipping, mut escaped) = (String::new(), 0, false);
    for (index, character) in source.char_indices() {
        let opens = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|s| source[index..].starts_with(s));
        if !escaped && character == '(' && (skipping > 0 || opens) {
            skipping += 1;
        }
        if skipping == 0 {
            kept.push(character);
        } else if !escaped && character == ')' {
            skipping -= 1;
        }
        escaped = !escaped && character == '\\';
    }
    kept
}

fn write(tree: &Hir, repeats: u32, out: &mut Vec<u8>, steps: &mut usize) -> Option<()> {
    *steps = steps.checked_sub(1)?;
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => {
            *steps = steps.checked_sub(literal.0.len())?;
            out.extend_from_slice(&literal.0);
        }
        HirKind::Class(class) => out.push(member(class)?),
        HirKind::Repetition(repetition) => {
            let count = match repetition.max {
                Some(1) if repeats <= 1 => repetition.min,
                most => repeats.min(most.unwrap_or(u32::MAX)).max(repetition.min),
            };
            (0..count).try_for_each(|_| write(&repetition.sub, repeats, out, steps))?;
        }
        HirKind::Capture(group) => write(&group.sub, repeats, out, steps)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|p| write(p, repeats, out, steps))?,
        HirKind::Alternation(parts) => write(parts.first()?, repeats, out, steps)?,
    }
    Some(())
}

/// A letter or digit of the class if it has one, else its first printable character.
fn member(class: &Class) -> Option<u8> {
    let holds = |byte: &u8| match class {
        Class::Bytes(class) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(byte))
        }
        Class::Unicode(class) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(&char::from(*byte)))
        }
    };
    (b'a'..=b'z').chain(b'1'..=b'9').chain(b'A'..=b'Z').chain(b' '..=b'~').find(holds)
}
