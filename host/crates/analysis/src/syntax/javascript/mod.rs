//! Lowers the statements of JavaScript and TypeScript, as oxc parses them.

mod expressions;
mod patterns;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    self, Declaration, ExportDefaultDeclarationKind, ForStatementInit, ForStatementLeft,
    ImportDeclarationSpecifier, Statement, TSModuleReference, TSNamespaceDeclarationBody,
    VariableDeclarationKind,
};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

use super::{Binding, Comparison, Depth, ITEM, Nesting, Node, Tree};

pub fn parse(path: &str, text: &str) -> Tree {
    let (allocator, mut lowering) = (Allocator::default(), Lowering::default());
    let named = SourceType::from_path(path).unwrap_or(SourceType::unambiguous());
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parser = |kind| Parser::new(&allocator, text, kind).with_options(options);
    let root = if path.ends_with(".json") {
        parser(named).parse_expression().ok().map(|it| lowering.expression(&it))
    } else {
        // Bundlers take JSX and types in a file of any name.
        let mut attempts = [named, SourceType::tsx()].into_iter().map(|it| parser(it).parse());
        let parsed = attempts.find(|it| !it.panicked);
        parsed.map(|it| Node::Block(lowering.statements(&it.program.body)))
    };
    let is_partial = root.is_none() || lowering.depth.was_exceeded;
    Tree { root: root.unwrap_or(Node::Unknown), is_partial }
}

#[derive(Default)]
struct Lowering {
    depth: Depth,
}

impl Nesting for Lowering {
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

impl Lowering {
    /// Functions are hoisted.
    fn statements(&mut self, statements: &[Statement]) -> Vec<Node> {
        let (functions, others): (Vec<_>, Vec<_>) = statements.iter().partition(|it| match it {
            Statement::ExportDeclaration(export) => {
                matches!(export.declaration, Declaration::FunctionDeclaration(_))
            }
            other => matches!(other, Statement::FunctionDeclaration(_)),
        });
        functions.into_iter().chain(others).map(|it| self.statement(it)).collect()
    }

    fn block(&mut self, statements: &[Statement]) -> Node {
        let nodes = self.statements(statements);
        if statements.iter().any(|it| it.is_declaration()) {
            Node::Scope(nodes)
        } else {
            Node::Block(nodes)
        }
    }

    fn statement(&mut self, statement: &Statement) -> Node {
        self.nested(|this| match statement {
            Statement::BlockStatement(it) => this.block(&it.body),
            Statement::ExpressionStatement(it) => this.expression(&it.expression),
            Statement::ContinueStatement(_) => Node::Continue,
            Statement::LabeledStatement(it) => this.statement(&it.body),
            Statement::ReturnStatement(it) => {
                Node::Return(Box::new(this.optional(it.argument.as_ref())), it.span.start)
            }
            Statement::ThrowStatement(it) => {
                Node::Throw(Box::new(this.expression(&it.argument)), it.span.start)
            }
            Statement::WithStatement(it) => this.repeated(Some(&it.object), &it.body),
            Statement::IfStatement(it) => this.conditional(it),
            Statement::SwitchStatement(it) => this.switch(it),
            Statement::WhileStatement(it) => this.repeated(Some(&it.test), &it.body),
            Statement::DoWhileStatement(it) => this.repeated(Some(&it.test), &it.body),
            Statement::ForStatement(it) => {
                let start = match &it.init {
                    Some(ForStatementInit::VariableDeclaration(it)) => this.variables(it),
                    other => this.optional(other.as_ref().and_then(|it| it.as_expression())),
                };
                let step = this.optional(it.update.as_ref()).maybe();
                Node::Scope(vec![start, step, this.repeated(it.test.as_ref(), &it.body)])
            }
            Statement::ForOfStatement(it) => {
                let items = this.expression(&it.right);
                this.each(&it.left, items, &it.body)
            }
            Statement::ForInStatement(it) => {
                let keys = Node::name("Object").member("keys");
                let keys = keys.call(vec![this.expression(&it.right)], it.span.start);
                this.each(&it.left, keys, &it.body)
            }
            Statement::TryStatement(it) => {
                let mut nodes = vec![this.block(&it.block.body)];
                if let Some(handler) = &it.handler {
                    let error = handler.param.as_ref();
                    let error =
                        error.map(|it| this.bind(&it.pattern, Binding::Block, Node::Unknown));
                    let body = error.into_iter().chain(this.statements(&handler.body.body));
                    nodes.push(Node::Scope(body.collect()).caught());
                }
                nodes.extend(it.finalizer.as_ref().map(|it| this.block(&it.body)));
                Node::Block(nodes)
            }
            other => match other.as_declaration() {
                Some(declaration) => this.declaration(declaration),
                None => this.module_declaration(other),
            },
        })
    }

    fn conditional(&mut self, mut statement: &ast::IfStatement) -> Node {
        let mut arms = Vec::new();
        loop {
            arms.push((self.expression(&statement.test), self.statement(&statement.consequent)));
            match &statement.alternate {
                Some(Statement::IfStatement(next)) => statement = next,
                last => {
                    arms.extend(last.as_ref().map(|it| (Node::Bool(true), self.statement(it))));
                    return Node::If(arms);
                }
            }
        }
    }

    fn switch(&mut self, switch: &ast::SwitchStatement) -> Node {
        let (mut subject, mut nodes) = (self.expression(&switch.discriminant), Vec::new());
        // Each case repeats the subject, since its name says which field is tested.
        if switch.discriminant.as_member_expression().is_none() && !matches!(subject, Node::Name(_))
        {
            nodes.push(self.temporary().assign(Binding::Block, subject));
            subject = self.temporary();
        }
        let (mut arms, mut tests, mut otherwise) = (Vec::new(), Vec::new(), None);
        for case in &switch.cases {
            tests.extend(case.test.as_ref().map(|it| self.expression(it)));
            if case.consequent.is_empty() {
                continue;
            }
            let body = self.block(&case.consequent);
            let values = Node::List(std::mem::take(&mut tests));
            match case.test {
                Some(_) => arms.push((subject.clone().compare(Comparison::In, values), body)),
                None => otherwise = Some((Node::Bool(true), body)),
            }
        }
        nodes.push(Node::If(arms.into_iter().chain(otherwise).collect()));
        Node::Block(nodes)
    }

    fn repeated(&mut self, test: Option<&ast::Expression>, body: &Statement) -> Node {
        Node::Block(vec![self.optional(test), self.statement(body).maybe()])
    }

    fn each(&mut self, left: &ForStatementLeft, items: Node, body: &Statement) -> Node {
        let item = Node::name(ITEM);
        let bound = match left {
            ForStatementLeft::VariableDeclaration(it) => {
                it.declarations.first().map(|it| self.bind(&it.id, Binding::Block, item))
            }
            other => other.as_assignment_target().map(|target| self.store(target, item)),
        };
        let body = Node::Block(bound.into_iter().chain([self.statement(body)]).collect());
        Node::For(Box::new([items, body]))
    }

    fn variables(&mut self, variables: &ast::VariableDeclaration) -> Node {
        let is_var = variables.kind == VariableDeclarationKind::Var;
        let binding = if is_var { Binding::Function } else { Binding::Block };
        let declared = variables.declarations.iter().map(|it| {
            let value = self.optional(it.init.as_ref());
            self.bind(&it.id, binding, value)
        });
        Node::Block(declared.collect())
    }

    fn declaration(&mut self, declaration: &Declaration) -> Node {
        let value = match declaration {
            Declaration::VariableDeclaration(it) => return self.variables(it),
            Declaration::FunctionDeclaration(it) if it.body.is_some() => self.function(it, false),
            Declaration::ClassDeclaration(it) => self.class(it),
            Declaration::TSEnumDeclaration(it) => {
                let members = it.body.members.iter().map(|member| {
                    let key =
                        Node::Text(member.id.static_name().as_str().into(), member.span.start);
                    (Some(key), self.optional(member.initializer.as_ref()))
                });
                Node::Object(members.collect())
            }
            Declaration::TSImportEqualsDeclaration(it) => match &it.module_reference {
                TSModuleReference::ExternalModuleReference(module) => {
                    Node::Import(module.expression.value.as_str().into())
                }
                _ => Node::Unknown,
            },
            Declaration::TSNamespaceDeclaration(it) => {
                let mut body = &it.body;
                loop {
                    match body {
                        TSNamespaceDeclarationBody::TSNamespaceDeclaration(it) => body = &it.body,
                        TSNamespaceDeclarationBody::TSModuleBlock(it) => {
                            return self.block(&it.body);
                        }
                    }
                }
            }
            _ => return Node::Unknown,
        };
        let name = declaration.id().map_or("", |id| id.name.as_str());
        Node::name(name).assign(Binding::Block, value)
    }

    fn module_declaration(&mut self, statement: &Statement) -> Node {
        let export =
            |name: &str, value| Node::name("exports").member(name).assign(Binding::Existing, value);
        let import = |source: &ast::StringLiteral| Node::Import(source.value.as_str().into());
        let nodes = match statement {
            Statement::ImportDeclaration(it) => {
                let names = it.specifiers.iter().flatten().map(|specifier| {
                    let module = import(&it.source);
                    let value = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(it) => {
                            module.member(it.imported.name().as_str())
                        }
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {
                            module.member("default")
                        }
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => module,
                    };
                    Node::name(specifier.local().name.as_str()).assign(Binding::Block, value)
                });
                names.chain([import(&it.source)]).collect()
            }
            Statement::ExportDeclaration(it) => {
                let mut names = Vec::from_iter(it.declaration.id().map(|id| id.name.as_str()));
                if let Declaration::VariableDeclaration(variables) = &it.declaration {
                    let ids = variables.declarations.iter().map(|it| &it.id);
                    let ids = ids.flat_map(|id| id.get_binding_identifiers());
                    names.extend(ids.map(|id| id.name.as_str()));
                }
                let exports = names.into_iter().map(|name| export(name, Node::name(name)));
                [self.declaration(&it.declaration)].into_iter().chain(exports).collect()
            }
            Statement::ExportNamedDeclaration(it) => {
                Vec::from_iter(it.specifiers.iter().map(|it| {
                    export(it.exported.name().as_str(), Node::name(it.local.name().as_str()))
                }))
            }
            Statement::ExportFromDeclaration(from) => {
                Vec::from_iter(from.specifiers.iter().map(|it| {
                    let value = import(&from.source).member(it.local.name().as_str());
                    export(it.exported.name().as_str(), value)
                }))
            }
            Statement::ExportAllDeclaration(it) => vec![match &it.exported {
                Some(name) => export(name.name().as_str(), import(&it.source)),
                None => Node::name("Object")
                    .member("assign")
                    .call(vec![Node::name("exports"), import(&it.source)], it.span.start),
            }],
            Statement::ExportDefaultDeclaration(it) => {
                let (id, value) = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                        (it.id.as_ref(), self.function(it, false))
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(it) => {
                        (it.id.as_ref(), self.class(it))
                    }
                    other => (None, self.optional(other.as_expression())),
                };
                let name = Node::name(id.map_or("%default", |id| id.name.as_str()));
                vec![export("default", name.assign(Binding::Block, value))]
            }
            Statement::TSExportAssignment(it) => {
                let target = Node::name("module").member("exports");
                vec![target.assign(Binding::Existing, self.expression(&it.expression))]
            }
            _ => Vec::new(),
        };
        Node::Block(nodes)
    }
}
