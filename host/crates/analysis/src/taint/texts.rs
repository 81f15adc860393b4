//! Works out texts and paths, as far as they are constant.

use super::{
    Tracer,
    calls::Site,
    marks::{Kind, has},
    value::{HOLE, Shape, Value},
};
use crate::{modules::folder_of, syntax::Comparison, words::is_among};

pub const MAX_TEXT: usize = 64 << 10;
const MAX_VARIANTS: usize = 8;
/// Methods that leave a text or a path much as it was.
const TIDYING: &str = "trim strip lstrip rstrip trimStart trimEnd toString encode decode normalize \
                       expanduser resolve absolute as_posix valueOf";
const SEARCHES: &str = "includes has startsWith startswith endsWith endswith indexOf find test match \
                        search fullmatch";

impl<'a> Tracer<'a> {
    /// The operator `+`, and Python's `%`.
    pub fn add(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        let is_list =
            |it: &Value| matches!(it.shape, Shape::Object(id) if self.objects[id].is_list);
        match parts {
            [text, filling]
                if self.is_python() && text.known().is_some_and(|it| it.contains("%s")) =>
            {
                let fillings = if is_list(filling) { self.items(*filling) } else { vec![*filling] };
                self.fill(*text, "%s", &fillings)
            }
            _ if parts.iter().any(is_list) => {
                let items = parts.iter().flat_map(|part| self.items(*part)).collect();
                self.list_of(items)
            }
            _ if parts.iter().all(|it| it.texts().is_empty())
                && parts.iter().any(|it| it.number().is_some()) =>
            {
                self.compute(parts)
            }
            _ => self.concatenate(parts, ""),
        }
    }

    /// A number that is computed from `parts`.
    pub fn compute(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        let marks = self.deep(parts);
        // A size or a count is not the user's data.
        let is_lost = |kind: Kind| {
            kind.is_input() || matches!(kind, Kind::Content | Kind::Page | Kind::Network)
        };
        let number = Value::unknown(self.only(marks, |kind| !is_lost(kind)));
        match parts {
            [only] if only.number().is_some() => Value { shape: only.shape, ..number },
            [_, by] if has(marks, Kind::Counter) && by.number().is_some_and(|it| it >= 2.0) => {
                self.add_mark(number, Kind::Period, "count")
            }
            _ => number,
        }
    }

    pub fn concatenate(&mut self, parts: &[Value<'a>], separator: &str) -> Value<'a> {
        let mut variants = vec![String::new()];
        for (position, part) in parts.iter().enumerate() {
            let mut texts = Vec::from_iter(part.shapes().iter().map(|shape| match shape {
                Shape::Text(text) => *text,
                _ => HOLE,
            }));
            texts.sort_by_key(|text| *text == HOLE);
            texts.dedup();
            let glue = if position == 0 { "" } else { separator };
            if let [text] = texts[..] {
                variants.iter_mut().for_each(|it| it.extend([glue, text]));
            } else {
                let all = variants
                    .iter()
                    .flat_map(|start| texts.iter().map(move |it| format!("{start}{glue}{it}")));
                variants = all.take(MAX_VARIANTS).collect();
            }
            variants.iter_mut().for_each(|it| it.truncate(it.ceil_char_boundary(MAX_TEXT)));
        }
        let texts = Vec::from_iter(variants.iter().map(|it| Value::text(self.intern(it))));
        Value { marks: self.deep(parts), ..self.join(texts) }
    }

    /// Puts `fillings` in the places of `slot`.
    fn fill(&mut self, text: Value<'a>, slot: &str, fillings: &[Value<'a>]) -> Value<'a> {
        let pieces = text.known().unwrap_or(HOLE).split(slot).enumerate();
        let parts = pieces.flat_map(|(position, piece)| {
            let filling =
                position.checked_sub(1).map(|at| fillings.get(at).copied().unwrap_or_default());
            filling.into_iter().chain([Value { shape: Shape::Text(piece), ..text }])
        });
        let filled = self.concatenate(&Vec::from_iter(parts), "");
        let marks = self.deep(fillings);
        self.with(filled, marks)
    }

    pub fn edit(&mut self, value: Value<'a>, change: impl Fn(&str) -> String) -> Value<'a> {
        self.for_each(value, |this, value| match value.shape {
            Shape::Text(text) => Value { shape: Shape::Text(this.intern(&change(text))), ..value },
            _ => Value::unknown(value.marks),
        })
    }

    pub fn text_member(&self, text: &'a str, key: &str) -> Option<&'a str> {
        match key {
            "parent" => Some(folder_of(text)).filter(|it| !it.is_empty()),
            // Of a Python enumeration, a URL, and a temporary file.
            "value" | "href" | "hostname" | "host" => Some(text),
            "name" => Some(text).filter(|it| it.starts_with("/tmp/")),
            _ => None,
        }
    }

    pub fn text_function(&mut self, path: &str, site: &Site<'a>) -> Option<Value<'a>> {
        let (arguments, first) = (&site.arguments, site.arguments.first());
        Some(match path {
            "path.join" | "path.resolve" | "path.posix.join" | "os.path.join" | "pathlib.Path"
            | "Path" | "pathlib.PurePath" => match arguments.positional[..] {
                [] => Value::text("."),
                _ => self.concatenate(&arguments.positional, "/"),
            },
            "path.dirname" | "os.path.dirname" => {
                self.edit(first, |it| it.rsplit_once('/').map_or(HOLE, |(folder, _)| folder).into())
            }
            "URL" | "url.URL" if arguments.positional.len() == 2 => {
                self.concatenate(&[arguments.at(1), first], "/")
            }
            "urllib.parse.urljoin" => self.concatenate(&arguments.positional, "/"),
            "os.path.expandvars" => {
                self.edit(first, |it| it.replace("${HOME}", "~").replace("$HOME", "~"))
            }
            "URL" | "url.URL" | "url.parse" | "os.path.expanduser" | "os.path.abspath"
            | "os.path.realpath" | "os.path.normpath" | "os.fspath" | "path.normalize"
            | "textwrap.dedent" | "inspect.cleandoc" | "dedent" | "RegExp" | "re.compile"
            | "shlex.split" | "url.fileURLToPath" => first,
            "String" | "str" if matches!(first.shape, Shape::Object(_)) => self.derive(&[first]),
            "String" | "str" => first,
            "re.search" | "re.match" | "re.fullmatch" | "re.findall" => {
                self.search(site.name, arguments.at(1), first)
            }
            _ => return None,
        })
    }

    pub fn text_method(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let Site { name, receiver, ref arguments, .. } = *site;
        let (first, second) = (arguments.at(0), arguments.at(1));
        let is_text = !receiver.texts().is_empty();
        Some(match name {
            _ if is_among(name, SEARCHES) => self.search(name, receiver, first),
            "join" => {
                let (list, glue) =
                    if self.is_python() { (first, receiver) } else { (receiver, first) };
                let items = self.items(list);
                let joined = self.concatenate(&items, glue.known().unwrap_or(" "));
                self.joined_blob(joined)
            }
            "joinpath" => self.concatenate(&[&[receiver], &arguments.positional[..]].concat(), "/"),
            "format" if is_text && arguments.keywords.is_empty() => {
                self.fill(receiver, "{}", &arguments.positional)
            }
            "format" if is_text => {
                arguments.keywords.iter().fold(receiver, |text, (key, value)| {
                    let filled = self.edit(text, |it| {
                        it.replace(&format!("{{{key}}}"), value.known().unwrap_or(HOLE))
                    });
                    let marks = self.deep(&[*value]);
                    self.with(filled, marks)
                })
            }
            "replace" | "replaceAll"
                if is_text
                    && let Some(old) = first.known().filter(|it| !it.is_empty())
                    && !second.is_function() =>
            {
                let new = second.known().filter(|it| it.len() <= 200).unwrap_or(HOLE);
                let replaced = self.edit(receiver, |it| {
                    if it.len() <= 4096 { it.replace(old, new) } else { it.into() }
                });
                self.with(replaced, second.marks)
            }
            "split"
                if let (Some(text), Some(glue)) = (
                    receiver.known(),
                    first.known().or((first.shape == Shape::Null).then_some(" ")),
                ) && text.len() <= 2_000 =>
            {
                let pieces = text.split(glue).filter(|it| !glue.is_empty() || !it.is_empty());
                let pieces = pieces.map(|it| Value { shape: Shape::Text(it), ..receiver });
                self.list_of(pieces.collect())
            }
            "slice" if receiver.known().is_some() && arguments.at(2).number() == Some(-1.0) => {
                let reversed = self.edit(receiver, |it| it.chars().rev().collect());
                self.decoded(reversed)
            }
            "toLowerCase" | "lower" if is_text => self.edit(receiver, str::to_lowercase),
            "toUpperCase" | "upper" if is_text => self.edit(receiver, str::to_uppercase),
            "charCodeAt" | "codePointAt" => {
                let items = self.items(receiver);
                self.compute(&items)
            }
            _ if is_among(name, TIDYING)
                && (is_text || arguments.positional.len() <= 1 && first.marks.is_empty())
                && !matches!(receiver.shape, Shape::Object(_)) =>
            {
                self.page_of(receiver, name)
            }
            _ => return None,
        })
    }

    /// A test of whether `whole` holds `part`, or a pattern's match in it.
    fn search(&mut self, name: &str, whole: Value<'a>, part: Value<'a>) -> Value<'a> {
        // A program that keeps the variables with its own prefix does not take them all.
        let mut prefixes = self.contents(&[part]).into_iter().flat_map(Value::texts);
        if name.eq_ignore_ascii_case("startswith")
            && !prefixes.any(super::machine::is_foreign_prefix)
        {
            self.settle(whole.marks, Kind::Environment);
        }
        let outcome = self.test(Comparison::In, part, whole);
        match name {
            "match" | "search" | "fullmatch" | "findall" | "find" => {
                let found = self.derive(&[whole, part]);
                self.with(outcome, found.marks)
            }
            _ => outcome,
        }
    }
}
