//! One small syntax tree for JavaScript, TypeScript and Python, so that each analysis is written once.
//!
//! Patterns become assignments, a `switch` or `match` becomes an `If`, and exports become
//! assignments to `exports`. Names that start with `%` are the temporaries that this needs.

mod javascript;
mod python;
mod walk;

/// What lies deeper in a file becomes [`Node::Unknown`].
const MAX_DEPTH: usize = 150;
/// The variable that holds the current item in the body of a [`Node::For`].
pub const ITEM: &str = "%item";
/// The test of the [`Node::If`] that holds the body of a `catch` or `except`.
pub const CAUGHT: &str = "%caught";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// TypeScript too.
    JavaScript,
    Python,
}

pub struct Tree {
    pub root: Node,
    /// Whether a syntax error, or nesting past the limit, has cost a part of the file.
    pub is_partial: bool,
}

/// A `u32` in a node is its offset in the file.
#[derive(Clone, Debug)]
pub enum Node {
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    Text(Box<str>, u32),
    Regex(Box<str>),
    Name(Box<str>),
    Super,
    Member(Box<Node>, Box<str>),
    Index(Box<[Node; 2]>),
    Call(Box<Call>),
    Await(Box<Node>),
    Yield(Box<Node>),
    /// An entry without a key is spread.
    Object(Vec<(Option<Node>, Node)>),
    List(Vec<Node>),
    Spread(Box<Node>),
    Concat(Vec<Node>),
    Function(Box<Function>),
    Class(Box<Class>),
    Compare(Comparison, Box<[Node; 2]>),
    Not(Box<Node>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    /// The target and the value.
    Assign(Binding, Box<[Node; 2]>),
    /// Tests with their bodies. The test of an `else` is `true`.
    If(Vec<(Node, Node)>),
    /// The collection and the body. Its value is the list of the body's values.
    For(Box<[Node; 2]>),
    /// Its value is that of its last node.
    Block(Vec<Node>),
    /// A block with variables of its own.
    Scope(Vec<Node>),
    Return(Box<Node>, u32),
    Throw(Box<Node>, u32),
    Continue,
    /// A module, as the source names it.
    Import(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    In,
    Less,
}

/// The scope that an assignment to a name writes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Block,
    Function,
    /// The nearest that has the name.
    Existing,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Node,
    pub arguments: Vec<Node>,
    /// One without a name is spread.
    pub keywords: Vec<(Option<Box<str>>, Node)>,
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Box<str>,
    pub parameters: Vec<Parameter>,
    pub body: Node,
    pub decorators: Vec<Node>,
    /// Whether it takes `this` from the code around it.
    pub is_arrow: bool,
    pub is_getter: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    pub name: Box<str>,
    pub annotation: Option<Node>,
    pub default: Option<Node>,
    pub collects: Collects,
}

/// What a parameter takes beside a single argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collects {
    #[default]
    Nothing,
    Arguments,
    Keywords,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub bases: Vec<Node>,
    pub members: Vec<ClassMember>,
    /// The code in its body that is no named member.
    pub rest: Vec<Node>,
}

#[derive(Clone, Debug)]
pub struct ClassMember {
    pub name: Box<str>,
    pub annotation: Option<Node>,
    pub value: Option<Node>,
}

impl Language {
    /// By the file's name, or else by its first line.
    pub fn of(path: &str, head: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let interpreter =
            head.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
        match name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).as_deref()
        {
            Some("js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx") => {
                Some(Self::JavaScript)
            }
            Some("py" | "pyw") => Some(Self::Python),
            _ if interpreter.contains("node") => Some(Self::JavaScript),
            _ => interpreter.contains("python").then_some(Self::Python),
        }
    }
}

/// A file that cannot be parsed gives as much as its parser recovers.
pub fn parse(path: &str, text: &str, language: Language) -> Tree {
    match language {
        Language::JavaScript => javascript::parse(path, text),
        Language::Python => python::parse(text),
    }
}

/// How deep a lowering is in its file.
#[derive(Default)]
struct Depth {
    level: usize,
    was_exceeded: bool,
}

trait Nesting: Sized {
    fn depth(&mut self) -> &mut Depth;

    fn nested(&mut self, lower: impl FnOnce(&mut Self) -> Node) -> Node {
        let depth = self.depth();
        if depth.level == MAX_DEPTH {
            depth.was_exceeded = true;
            return Node::Unknown;
        }
        depth.level += 1;
        let node = lower(self);
        self.depth().level -= 1;
        node
    }

    /// The first of `items`, where each nests the tree one level deeper.
    fn chained<'i, T>(&mut self, items: &'i [T]) -> &'i [T] {
        let depth = self.depth();
        let room = MAX_DEPTH - depth.level;
        depth.was_exceeded |= items.len() > room;
        &items[..items.len().min(room)]
    }

    /// A variable that no enclosing construct uses.
    fn temporary(&mut self) -> Node {
        Node::name(&format!("%{}", self.depth().level))
    }
}

impl Node {
    fn name(name: &str) -> Self {
        Self::Name(name.into())
    }

    fn member(self, key: &str) -> Self {
        Self::Member(Box::new(self), key.into())
    }

    fn index(self, key: Self) -> Self {
        Self::Index(Box::new([self, key]))
    }

    fn call(self, arguments: Vec<Self>, offset: u32) -> Self {
        Self::Call(Box::new(Call { callee: self, arguments, keywords: Vec::new(), offset }))
    }

    fn assign(self, binding: Binding, value: Self) -> Self {
        Self::Assign(binding, Box::new([self, value]))
    }

    fn compare(self, comparison: Comparison, other: Self) -> Self {
        Self::Compare(comparison, Box::new([self, other]))
    }

    fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    fn or(self, other: Self) -> Self {
        Self::Or(Box::new([self, other]))
    }

    /// Code that may or may not run.
    fn maybe(self) -> Self {
        Self::If(vec![(Self::Unknown, self)])
    }

    fn caught(self) -> Self {
        Self::If(vec![(Self::name(CAUGHT), self)])
    }

    /// Runs `nodes` for what they do, and has no known value.
    fn opaque(nodes: impl IntoIterator<Item = Self>) -> Self {
        Self::Block(nodes.into_iter().chain([Self::Unknown]).collect())
    }

    /// The last name in `a`, `a.b`, `a["b"]` or `a.b()`; empty for anything else.
    pub fn last_name(&self) -> &str {
        match self {
            Self::Name(name) | Self::Member(_, name) => name,
            Self::Index(parts) if let Self::Text(key, _) = &parts[1] => key,
            Self::Call(call) => call.callee.last_name(),
            Self::Await(inner) => inner.last_name(),
            // Compilers write `(0, module.name)(...)`.
            Self::Block(nodes) => nodes.last().map_or("", Self::last_name),
            _ => "",
        }
    }
}
