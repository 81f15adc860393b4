//! One small syntax tree for JavaScript, TypeScript and Python, so that each analysis is written once.
//!
//! Patterns become assignments, a `switch` or `match` becomes an `If`, and exports become
//! assignments to `exports`. Names that start with `%` are the temporaries that this needs.

mod javascript;
mod python;

/// What lies deeper in a file becomes [`Node::Unknown`].
const MAX_DEPTH: usize = 150;
/// The variable that holds the current item in the body of a [`Node::For`].
pub const ITEM: &str = "%item";

#[derive(Clone, Debug)]
pub enum Node {
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    Text(Box<str>),
    Regex(Box<str>),
    Name(Box<str>),
    Super,
    Member(Box<Node>, Box<str>),
    Index(Box<[Node; 2]>),
    Call(Box<Call>),
    Await(Box<Node>),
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
    Return(Box<Node>),
    Throw(Box<Node>),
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
}

#[derive(Clone, Debug)]
pub struct ClassMember {
    pub name: Box<str>,
    pub annotation: Option<Node>,
    pub value: Option<Node>,
}

pub fn is_python(path: &str) -> bool {
    path.ends_with(".py")
}

/// A file that cannot be parsed gives as much as its parser recovers.
pub fn parse(path: &str, text: &str) -> Node {
    if is_python(path) { python::parse(text) } else { javascript::parse(path, text) }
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

    /// Runs `nodes` for what they do, and has no known value.
    fn opaque(nodes: impl IntoIterator<Item = Self>) -> Self {
        Self::Block(nodes.into_iter().chain([Self::Unknown]).collect())
    }

    /// The last name in `a`, `a.b`, `a["b"]` or `a.b()`; empty for anything else.
    pub fn last_name(&self) -> &str {
        match self {
            Self::Name(name) | Self::Member(_, name) => name,
            Self::Index(parts) if let Self::Text(key) = &parts[1] => key,
            Self::Call(call) => call.callee.last_name(),
            Self::Await(inner) => inner.last_name(),
            // Compilers write `(0, module.name)(...)`.
            Self::Block(nodes) => nodes.last().map_or("", Self::last_name),
            _ => "",
        }
    }
}
