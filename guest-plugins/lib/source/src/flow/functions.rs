//! Recognises functions, and which of them handle a tool.

use super::{
    calls,
    graph::{Function, Label, Slot, Tool},
    value::{Value, key},
    walk::Walker,
};
use crate::{
    code::{Call, Code, Span, mentions},
    lexer::Kind,
};

/// A function that was just met.
pub struct Definition<'a> {
    name: &'a str,
    parameters: Vec<Span>,
    /// Where its parameters and its body end.
    pub header_end: usize,
    pub end: usize,
    /// Its `def`, in Python.
    keyword: usize,
}

/// The function whose parameters start at `at`.
pub fn definition<'a>(code: &Code<'a>, at: usize) -> Option<Definition<'a>> {
    let (before, header_end) = (at.wrapping_sub(1), code.after(at));
    if code.python {
        let keyword = at.checked_sub(2).filter(|def| code.name(*def) == "def")?;
        let keyword = keyword - usize::from(code.name(keyword.wrapping_sub(1)) == "async");
        let is_own = |part: &Span| !matches!(code.text(part.start), "self" | "cls");
        let parameters = code.parts(at).filter(is_own).collect();
        return Some(Definition {
            name: code.name(before),
            parameters,
            header_end,
            end: block_end(code, keyword),
            keyword,
        });
    }
    let is_type = |at: usize| matches!(code.sign(at - 1), b':' | b'<' | b'|' | b'&' | b',');
    let opens_body =
        |at: &usize| code.is_operator(*at, "=>") || code.sign(*at) == b'{' && !is_type(*at);
    let body = match code.sign(header_end) {
        b':' => code
            .level(header_end)
            .take(16)
            .take_while(|at| code.sign(*at) != b';' && !code.token(*at).starts_line)
            .find(opens_body)?,
        _ => Some(header_end).filter(opens_body)?,
    };
    if matches!(code.name(before), "if" | "for" | "while" | "switch" | "catch" | "with" | "await") {
        return None;
    }
    let keywords = (1..=2)
        .take_while(|back| matches!(code.name(at.wrapping_sub(*back)), "async" | "function"))
        .count();
    let is_declared = keywords == 0 && code.sign(body) == b'{';
    let name = if is_declared { code.name(before) } else { code.label(at - keywords) };
    let parameters = if code.kind(at) == Kind::Open {
        code.parts(at).collect()
    } else {
        Vec::from_iter(Some(at..at + 1))
    };
    let end =
        if code.sign(body) == b'{' { code.partner(body) } else { code.expression(body + 1).end };
    Some(Definition { name, parameters, header_end, end, keyword: at })
}

/// Where the Python block ends whose first line starts at `start`.
pub fn block_end(code: &Code, start: usize) -> usize {
    let indent = code.indent(start);
    let mut at = start + 1;
    while code.kind(at) != Kind::Close && !(code.token(at).starts_line && code.indent(at) <= indent)
    {
        at = code.after(at);
    }
    at
}

impl Walker<'_, '_> {
    /// Binds the parameters, in the scope that the walk has just opened.
    pub fn enter(&mut self, definition: &Definition) {
        let code = self.code;
        let handled = self.handled_tool(definition);
        if let Some(tool) = handled {
            self.branch = tool;
        }
        let items = self
            .enclosing_call()
            .filter(|call| matches!(call.name, "map" | "flatMap" | "forEach" | "then"));
        let items = items
            .filter(|_| definition.name.is_empty())
            .map(|call| self.evaluate(code.subject(&call)));
        let mut parameters = Vec::new();
        for (position, part) in definition.parameters.iter().enumerate() {
            let pattern =
                part.clone().find(|at| code.kind(*at) != Kind::Operator).unwrap_or(part.start);
            let name = code.name(pattern);
            let kind = if code.sign(pattern + 1) == b':' { code.name(pattern + 2) } else { "" };
            let is_text = !matches!(
                kind,
                "int" | "float" | "bool" | "number" | "boolean" | "Literal" | "Context"
            );
            let origin = is_text.then(|| match handled {
                Some(tool) if code.python || position == 0 => self.graph.input(tool),
                _ if code.python
                    && name == "arguments"
                    && mentions(definition.name, &["tool", "call", "handle"]) =>
                {
                    self.graph.input(None)
                }
                _ => self.graph.origin(),
            });
            self.bind(pattern, items.or(origin.map(Value::of)).unwrap_or_default());
            parameters.push((key(name), origin));
        }
        if !definition.name.is_empty() && !parameters.is_empty() {
            self.graph.define(key(definition.name), Function { file: code.file, parameters });
        }
    }

    /// `Some` for a handler, with its tool if the code names that.
    fn handled_tool(&mut self, definition: &Definition) -> Option<Tool> {
        if self.code.python {
            let open = self.decorator.take().filter(|(_, end)| *end <= definition.keyword)?.0;
            let named = self.code.call(open).and_then(|call| self.named_in(&call));
            return Some(named.or_else(|| self.graph.tool(Label::Literal(definition.name.into()))));
        }
        if let Some(call) = self.enclosing_call().filter(|call| calls::registers(call.name)) {
            return Some(self.named_in(&call));
        }
        let name = self.frames.last()?.name.filter(|_| calls::handles(definition.name))?;
        Some(self.tool_at(name))
    }

    /// The tool that a registering call names.
    fn named_in(&mut self, call: &Call) -> Tool {
        let code = self.code;
        let by_keyword =
            code.parts(call.open).map(|part| part.start + 2).find(|at| code.label(*at) == "name");
        let first = Some(call.open + 1).filter(|at| !code.python || code.kind(*at) == Kind::Text);
        self.tool_at(by_keyword.or(first)?)
    }

    /// The tool that the string or the constant at `at` names.
    pub fn tool_at(&mut self, at: usize) -> Tool {
        let code = self.code;
        let mut path = (at..at + 6)
            .step_by(2)
            .take_while(|part| *part == at || code.sign(part - 1) == b'.')
            .map(|at| code.name(at));
        let label = match code.string(at) {
            Some(name) => Label::Literal(name.into()),
            None => Label::Constant(key(path.find(|name| is_constant(name))?)),
        };
        self.graph.tool(label)
    }

    /// Notes a handler that is registered by its name, as in `tool("x", schema, handler)`.
    pub fn register(&mut self, call: &Call) {
        let code = self.code;
        let wrapped = Some(code.partner(call.open) + 1).filter(|open| code.sign(*open) == b'(');
        let mut parts = code.parts(wrapped.unwrap_or(call.open));
        let part = if code.python { parts.next() } else { parts.last() };
        let Some(name) = part
            .filter(|part| part.len() <= 3 && code.label(part.end - 1).is_empty())
            .map(|part| code.name(part.end - 1))
        else {
            return;
        };
        if !name.is_empty() {
            let tool = self
                .named_in(call)
                .or_else(|| code.python.then(|| self.graph.tool(Label::Literal(name.into())))?);
            self.hand_input_to(name, tool);
        }
    }

    pub fn hand_input_to(&mut self, function: &str, tool: Tool) {
        let input = Value::of(self.graph.input(tool));
        let slot = if self.code.python { Slot::All } else { Slot::Position(0) };
        self.graph.pass(input, key(function), slot, self.code.file, tool);
    }
}

pub fn is_constant(name: &str) -> bool {
    name.len() > 1 && !name.bytes().any(|byte| byte.is_ascii_lowercase())
}
