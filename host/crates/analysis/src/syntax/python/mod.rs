//! Lowers the statements of Python, as ruff parses them.

mod expressions;

use ruff_python_ast::{self as ast, ExceptHandler, Expr, Pattern, PySourceType, Stmt};
use ruff_text_size::Ranged;

use super::{
    Binding, Class, ClassMember, Collects, Comparison, Depth, Function, ITEM, Nesting, Node,
    Parameter, Tree,
};

pub fn parse(text: &str) -> Tree {
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let mut lowering = Lowering::default();
    let root = lowering.block(parsed.suite());
    Tree { root, is_partial: lowering.depth.was_exceeded || !parsed.errors().is_empty() }
}

#[derive(Default)]
struct Lowering {
    depth: Depth,
    /// The names that the current function declares `global` or `nonlocal`.
    outer_names: Vec<String>,
}

impl Nesting for Lowering {
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

impl Lowering {
    fn block(&mut self, statements: &[Stmt]) -> Node {
        Node::Block(statements.iter().map(|it| self.statement(it)).collect())
    }

    fn statement(&mut self, statement: &Stmt) -> Node {
        let offset = statement.start().into();
        self.nested(|this| match statement {
            Stmt::Expr(it) => this.expression(&it.value),
            Stmt::FunctionDef(it) => Node::name(&it.name).assign(Binding::Block, this.function(it)),
            Stmt::ClassDef(it) => Node::name(&it.name).assign(Binding::Block, this.class(it)),
            Stmt::Return(it) => Node::Return(Box::new(this.optional(it.value.as_deref())), offset),
            Stmt::Raise(it) => Node::Throw(Box::new(this.optional(it.exc.as_deref())), offset),
            Stmt::Delete(it) => Node::opaque(it.targets.iter().map(|it| this.expression(it))),
            Stmt::Continue(_) => Node::Continue,
            Stmt::Assert(it) => {
                let failure = Node::Throw(Box::new(this.optional(it.msg.as_deref())), offset);
                Node::If(vec![(this.expression(&it.test).negated(), failure)])
            }
            Stmt::Assign(it) => {
                let value = this.expression(&it.value);
                this.chained(&it.targets)
                    .iter()
                    .fold(value, |value, target| this.store(target, value))
            }
            Stmt::AnnAssign(it) => {
                let value = this.optional(it.value.as_deref());
                this.store(&it.target, value)
            }
            Stmt::AugAssign(it) => {
                let value = this.binary(&it.target, it.op, &it.value);
                this.store(&it.target, value)
            }
            Stmt::For(it) => {
                let item = this.bind(&it.target, Binding::Block, Node::name(ITEM));
                let body = Node::Block(vec![item, this.block(&it.body)]);
                let each = Node::For(Box::new([this.expression(&it.iter), body]));
                this.with_else(each, &it.orelse)
            }
            Stmt::While(it) => {
                let nodes = vec![this.expression(&it.test), this.block(&it.body).maybe()];
                this.with_else(Node::Block(nodes), &it.orelse)
            }
            Stmt::If(it) => {
                let mut arms = vec![(this.expression(&it.test), this.block(&it.body))];
                for clause in &it.elif_else_clauses {
                    let test = clause.test.as_ref().map(|test| this.expression(test));
                    arms.push((test.unwrap_or(Node::Bool(true)), this.block(&clause.body)));
                }
                Node::If(arms)
            }
            Stmt::Match(it) => Node::If(Vec::from_iter(
                it.cases
                    .iter()
                    .map(|case| (this.case(&it.subject, &case.pattern), this.block(&case.body))),
            )),
            Stmt::With(it) => {
                let mut nodes = Vec::new();
                for item in &it.items {
                    let value = this.expression(&item.context_expr);
                    nodes.push(match &item.optional_vars {
                        Some(target) => this.store(target, value),
                        None => value,
                    });
                }
                nodes.push(this.block(&it.body));
                Node::Block(nodes)
            }
            Stmt::Try(it) => {
                let mut nodes = vec![this.block(&it.body), this.block(&it.orelse)];
                for ExceptHandler::ExceptHandler(handler) in &it.handlers {
                    nodes.push(this.block(&handler.body).caught());
                }
                nodes.push(this.block(&it.finalbody));
                Node::Block(nodes)
            }
            Stmt::Global(ast::StmtGlobal { names, .. })
            | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                this.outer_names.extend(names.iter().map(ToString::to_string));
                Node::Unknown
            }
            Stmt::Import(it) => Node::Block(it.names.iter().map(import).collect()),
            Stmt::ImportFrom(it) => {
                let module = ".".repeat(it.level as usize) + it.module.as_deref().unwrap_or("");
                Node::Block(Vec::from_iter(it.names.iter().map(|alias| {
                    let module = Node::Import(module.as_str().into());
                    let value =
                        if &*alias.name == "*" { module } else { module.member(&alias.name) };
                    let name = alias.asname.as_ref().unwrap_or(&alias.name);
                    Node::name(name).assign(Binding::Function, value)
                })))
            }
            _ => Node::Unknown,
        })
    }

    fn with_else(&mut self, repeated: Node, otherwise: &[Stmt]) -> Node {
        match otherwise {
            [] => repeated,
            _ => Node::Block(vec![repeated, self.block(otherwise).maybe()]),
        }
    }

    fn case(&mut self, subject: &Expr, pattern: &Pattern) -> Node {
        let alternatives = match pattern {
            Pattern::MatchAs(it) if it.pattern.is_none() => return Node::Bool(true),
            Pattern::MatchOr(it) => &it.patterns[..],
            other => std::slice::from_ref(other),
        };
        let values = Vec::from_iter(alternatives.iter().map(|pattern| match pattern {
            Pattern::MatchValue(it) => self.expression(&it.value),
            _ => Node::Unknown,
        }));
        self.expression(subject).compare(Comparison::In, Node::List(values))
    }

    fn store(&mut self, target: &Expr, value: Node) -> Node {
        let is_outer =
            |name: &ast::ExprName| self.outer_names.iter().any(|it| it == name.id.as_str());
        let is_outer = target.as_name_expr().is_some_and(is_outer);
        self.bind(target, if is_outer { Binding::Existing } else { Binding::Function }, value)
    }

    fn bind(&mut self, target: &Expr, binding: Binding, value: Node) -> Node {
        self.nested(|this| match target {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let whole = this.temporary();
                let mut nodes = vec![whole.clone().assign(Binding::Block, value)];
                for (position, part) in (0..).zip(elts) {
                    let value = whole.clone().index(Node::Number(f64::from(position)));
                    nodes.push(this.bind(part, binding, value));
                }
                Node::Block(nodes)
            }
            other => this.expression(other).assign(binding, value),
        })
    }

    fn function(&mut self, definition: &ast::StmtFunctionDef) -> Node {
        let outer_names = std::mem::take(&mut self.outer_names);
        let body = self.block(&definition.body);
        self.outer_names = outer_names;
        let decorators = definition.decorator_list.iter().map(|it| self.expression(&it.expression));
        let decorators = Vec::from_iter(decorators);
        Node::Function(Box::new(Function {
            name: definition.name.as_str().into(),
            parameters: self.parameters(&definition.parameters),
            body,
            is_getter: decorators.iter().any(|it| it.last_name().ends_with("property")),
            decorators,
            is_arrow: false,
        }))
    }

    fn parameters(&mut self, list: &ast::Parameters) -> Vec<Parameter> {
        let all = list.iter().map(|it| Parameter {
            name: it.name().as_str().into(),
            annotation: it.annotation().map(|annotation| self.expression(annotation)),
            default: it.default().map(|default| self.expression(default)),
            collects: match it.is_variadic() {
                false => Collects::Nothing,
                true if list.kwarg.as_ref().is_some_and(|last| last.range() == it.range()) => {
                    Collects::Keywords
                }
                true => Collects::Arguments,
            },
        });
        all.collect()
    }

    fn class(&mut self, class: &ast::StmtClassDef) -> Node {
        let decorators = class.decorator_list.iter();
        let mut rest = Vec::from_iter(decorators.map(|it| self.expression(&it.expression)));
        let members = Vec::from_iter(class.body.iter().filter_map(|statement| {
            let (name, annotation, value) = match statement {
                Stmt::FunctionDef(it) => (it.name.as_str(), None, Some(self.function(it))),
                Stmt::Assign(it) if let [Expr::Name(name)] = &it.targets[..] => {
                    (name.id.as_str(), None, Some(self.expression(&it.value)))
                }
                Stmt::AnnAssign(it) if let Expr::Name(name) = &*it.target => (
                    name.id.as_str(),
                    Some(self.expression(&it.annotation)),
                    it.value.as_ref().map(|value| self.expression(value)),
                ),
                other => {
                    rest.push(self.statement(other));
                    return None;
                }
            };
            Some(ClassMember { name: name.into(), annotation, value })
        }));
        let bases = class.bases().iter().map(|base| self.expression(base)).collect();
        Node::Class(Box::new(Class { bases, members, rest }))
    }
}

/// `import a.b` loads `a.b`, and binds `a`.
fn import(alias: &ast::Alias) -> Node {
    let module = Node::Import(alias.name.as_str().into());
    let top = alias.name.split('.').next().unwrap_or_default();
    match &alias.asname {
        Some(name) => Node::name(name).assign(Binding::Function, module),
        None => Node::Block(vec![
            module,
            Node::name(top).assign(Binding::Function, Node::Import(top.into())),
        ]),
    }
}
