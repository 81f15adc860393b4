//! Lowers expressions, functions and classes.

use oxc_ast::ast::{
    self, Argument, ArrayExpressionElement, ArrowFunctionBody, AssignmentOperator, BinaryOperator,
    BindingPattern, ChainElement, ClassElement, Expression, LogicalOperator, MemberExpression,
    MethodDefinitionKind, ObjectPropertyKind, PropertyKey, PropertyKind, UnaryOperator,
    UpdateOperator,
};
use oxc_span::GetSpan;

use super::Lowering;
use crate::syntax::{
    Binding, Class, ClassMember, Collects, Comparison, Function, Nesting, Node, Parameter,
};

impl Lowering {
    pub fn optional(&mut self, expression: Option<&Expression>) -> Node {
        expression.map_or(Node::Null, |it| self.expression(it))
    }

    pub fn expression(&mut self, expression: &Expression) -> Node {
        self.nested(|this| match expression.get_inner_expression() {
            Expression::BooleanLiteral(it) => Node::Bool(it.value),
            Expression::NullLiteral(_) => Node::Null,
            Expression::NumericLiteral(it) => Node::Number(it.value),
            Expression::RegExpLiteral(it) => Node::Regex(it.regex.pattern.text.as_str().into()),
            Expression::StringLiteral(it) => Node::Text(it.value.as_str().into(), it.span.start),
            Expression::TemplateLiteral(it) => this.template(it),
            Expression::TaggedTemplateExpression(it) => this.tagged(it),
            Expression::Identifier(it) if it.name.as_str() == "undefined" => Node::Null,
            Expression::Identifier(it) => Node::name(it.name.as_str()),
            Expression::ThisExpression(_) => Node::name("this"),
            Expression::Super(_) => Node::Super,
            Expression::ArrayExpression(it) => {
                Node::List(Vec::from_iter(it.elements.iter().map(|element| match element {
                    ArrayExpressionElement::SpreadElement(it) => this.spread(it),
                    other => this.optional(other.as_expression()),
                })))
            }
            Expression::ObjectExpression(it) => this.object(it),
            Expression::FunctionExpression(it) => this.function(it, false),
            Expression::ArrowFunctionExpression(it) => {
                let body = match &it.body {
                    ArrowFunctionBody::FunctionBody(body) => this.statements(&body.statements),
                    other => {
                        let value = this.optional(other.as_expression());
                        vec![Node::Return(Box::new(value), other.span().start)]
                    }
                };
                Node::Function(Box::new(Function { is_arrow: true, ..this.code(&it.params, body) }))
            }
            Expression::ClassExpression(it) => this.class(it),
            Expression::AssignmentExpression(it) => this.assignment(it),
            Expression::AwaitExpression(it) => Node::Await(Box::new(this.expression(&it.argument))),
            Expression::YieldExpression(it) => {
                Node::Yield(Box::new(this.optional(it.argument.as_ref())))
            }
            Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition => {
                this.sum(it)
            }
            Expression::BinaryExpression(it) => this.binary(it),
            Expression::LogicalExpression(it) => {
                let sides = Box::new([this.expression(&it.left), this.expression(&it.right)]);
                if it.operator == LogicalOperator::And { Node::And(sides) } else { Node::Or(sides) }
            }
            Expression::UnaryExpression(it) => match (it.operator, this.expression(&it.argument)) {
                // Minifiers write `!0` and `!1`.
                (UnaryOperator::LogicalNot, Node::Number(number)) => Node::Bool(number == 0.0),
                (UnaryOperator::LogicalNot, operand) => operand.negated(),
                (UnaryOperator::UnaryNegation, Node::Number(number)) => Node::Number(-number),
                (UnaryOperator::Void, operand) => Node::Block(vec![operand, Node::Null]),
                (_, operand) => Node::opaque([operand]),
            },
            Expression::UpdateExpression(it) => {
                let step = if it.operator == UpdateOperator::Increment { 1.0 } else { -1.0 };
                let target = this.target(&it.argument);
                let sum = match target.last_name() {
                    "" => Node::Unknown,
                    _ => Node::Concat(vec![target.clone(), Node::Number(step)]),
                };
                target.assign(Binding::Existing, sum)
            }
            Expression::ConditionalExpression(it) => Node::If(vec![
                (this.expression(&it.test), this.expression(&it.consequent)),
                (Node::Bool(true), this.expression(&it.alternate)),
            ]),
            Expression::SequenceExpression(it) => {
                Node::Block(it.expressions.iter().map(|it| this.expression(it)).collect())
            }
            Expression::CallExpression(it) => this.call(&it.callee, &it.arguments, it.span.start),
            Expression::NewExpression(it) => this.call(&it.callee, &it.arguments, it.span.start),
            Expression::ImportExpression(it) => {
                Node::name("require").call(vec![this.expression(&it.source)], it.span.start)
            }
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(it) => {
                    this.call(&it.callee, &it.arguments, it.span.start)
                }
                ChainElement::TSNonNullExpression(it) => this.expression(&it.expression),
                other => other.as_member_expression().map_or(Node::Unknown, |it| this.member(it)),
            },
            other => other.as_member_expression().map_or(Node::Unknown, |it| this.member(it)),
        })
    }

    pub fn member(&mut self, member: &MemberExpression) -> Node {
        let object = self.expression(member.object());
        match member {
            MemberExpression::StaticMemberExpression(it) => {
                object.member(it.property.name.as_str())
            }
            MemberExpression::PrivateFieldExpression(it) => object.member(it.field.name.as_str()),
            MemberExpression::ComputedMemberExpression(it) => {
                object.index(self.expression(&it.expression))
            }
        }
    }

    pub fn key(&mut self, key: &PropertyKey) -> Node {
        match key.name() {
            Some(name) => Node::Text(name.as_ref().into(), key.span().start),
            None => self.optional(key.as_expression()),
        }
    }

    fn spread(&mut self, spread: &ast::SpreadElement) -> Node {
        Node::Spread(Box::new(self.expression(&spread.argument)))
    }

    fn template(&mut self, template: &ast::TemplateLiteral) -> Node {
        let (mut parts, mut holes) = (Vec::new(), template.expressions.iter());
        for piece in &template.quasis {
            let text = piece.value.cooked.as_ref().unwrap_or(&piece.value.raw).as_str();
            parts.extend((!text.is_empty()).then(|| Node::Text(text.into(), piece.span.start)));
            parts.extend(holes.next().map(|hole| self.expression(hole)));
        }
        Node::Concat(parts)
    }

    fn tagged(&mut self, tagged: &ast::TaggedTemplateExpression) -> Node {
        let (tag, text) = (self.expression(&tagged.tag), self.template(&tagged.quasi));
        match tag.last_name() {
            "dedent" | "outdent" | "stripIndent" | "stripIndents" | "oneLine" | "raw" => text,
            // The shell of zx, execa and Bun.
            "$" => tag.call(vec![text], tagged.span.start),
            // A tag usually escapes what it is given.
            _ => Node::opaque([tag, text]),
        }
    }

    /// `a + b + c` is one node, however long it is.
    fn sum(&mut self, mut sum: &ast::BinaryExpression) -> Node {
        let mut terms = vec![&sum.right];
        while let Expression::BinaryExpression(left) = &sum.left
            && left.operator == BinaryOperator::Addition
        {
            sum = left;
            terms.push(&sum.right);
        }
        terms.push(&sum.left);
        Node::Concat(terms.into_iter().rev().map(|it| self.expression(it)).collect())
    }

    fn object(&mut self, object: &ast::ObjectExpression) -> Node {
        Node::Object(Vec::from_iter(object.properties.iter().map(|property| match property {
            ObjectPropertyKind::SpreadProperty(it) => (None, self.expression(&it.argument)),
            ObjectPropertyKind::ObjectProperty(it) => {
                let value = match &it.value {
                    Expression::FunctionExpression(getter) if it.kind == PropertyKind::Get => {
                        self.function(getter, true)
                    }
                    other => self.expression(other),
                };
                (Some(self.key(&it.key)), value)
            }
        })))
    }

    fn call(&mut self, callee: &Expression, arguments: &[Argument], offset: u32) -> Node {
        let arguments = Vec::from_iter(arguments.iter().map(|argument| match argument {
            Argument::SpreadElement(it) => self.spread(it),
            other => self.optional(other.as_expression()),
        }));
        let callee = match callee.get_inner_expression() {
            // Compilers write `(0, module.name)(...)`.
            Expression::SequenceExpression(it)
                if let [Expression::NumericLiteral(_), callee] = &it.expressions[..] =>
            {
                callee
            }
            other => other,
        };
        self.expression(callee).call(arguments, offset)
    }

    fn assignment(&mut self, assignment: &ast::AssignmentExpression) -> Node {
        let mut value = self.expression(&assignment.right);
        if let Some(target) = assignment.left.as_simple_assignment_target() {
            value = match assignment.operator {
                AssignmentOperator::Assign => value,
                AssignmentOperator::Addition => Node::Concat(vec![self.target(target), value]),
                _ => self.target(target).or(value),
            };
        }
        self.store(&assignment.left, value)
    }

    fn binary(&mut self, binary: &ast::BinaryExpression) -> Node {
        use BinaryOperator as Operator;
        let (left, right) = (self.expression(&binary.left), self.expression(&binary.right));
        match binary.operator {
            Operator::Equality | Operator::StrictEquality => left.compare(Comparison::Equal, right),
            Operator::Inequality | Operator::StrictInequality => {
                left.compare(Comparison::Equal, right).negated()
            }
            Operator::LessThan => left.compare(Comparison::Less, right),
            Operator::GreaterThan => right.compare(Comparison::Less, left),
            Operator::GreaterEqualThan => left.compare(Comparison::Less, right).negated(),
            Operator::LessEqualThan => right.compare(Comparison::Less, left).negated(),
            Operator::In => left.compare(Comparison::In, right),
            Operator::Instanceof => Node::opaque([left, right]),
            _ => Node::name("Number").call(vec![left, right], binary.span.start),
        }
    }

    pub fn function(&mut self, function: &ast::Function, is_getter: bool) -> Node {
        let body = function.body.as_ref().map(|body| self.statements(&body.statements));
        let name = function.id.as_ref().map_or("", |id| id.name.as_str()).into();
        let code = self.code(&function.params, body.unwrap_or_default());
        Node::Function(Box::new(Function { name, is_getter, ..code }))
    }

    /// A parameter that is a pattern gets a temporary name, and the body starts by taking it apart.
    fn code(&mut self, list: &ast::FormalParameters, body: Vec<Node>) -> Function {
        let (mut parameters, mut start) = (Vec::new(), Vec::new());
        let plain = list.items.iter().map(|it| (&it.pattern, Some(it)));
        for (pattern, item) in plain.chain(list.rest.iter().map(|it| (&it.rest.argument, None))) {
            let name: Box<str> = match pattern {
                BindingPattern::BindingIdentifier(id) => id.name.as_str().into(),
                _ => {
                    let name = format!("%parameter{}", parameters.len());
                    start.push(self.bind(pattern, Binding::Block, Node::name(&name)));
                    name.into()
                }
            };
            // TypeScript's `constructor(private client)`.
            if item.is_some_and(|it| it.accessibility.is_some() || it.readonly) {
                let field = Node::name("this").member(&name);
                start.push(field.assign(Binding::Existing, Node::name(&name)));
            }
            let default = item.and_then(|it| it.initializer.as_ref()).map(|it| self.expression(it));
            let collects = if item.is_some() { Collects::Nothing } else { Collects::Arguments };
            parameters.push(Parameter { name, annotation: None, default, collects });
        }
        start.extend(body);
        let (name, decorators) = Default::default();
        let body = Node::Block(start);
        Function { name, parameters, body, decorators, is_arrow: false, is_getter: false }
    }

    pub fn class(&mut self, class: &ast::Class) -> Node {
        let (mut members, mut rest) = (Vec::new(), Vec::new());
        rest.extend(class.decorators.iter().map(|it| self.expression(&it.expression)));
        for element in &class.body.body {
            let (key, value) = match element {
                ClassElement::MethodDefinition(it) => {
                    let mut method = self.function(&it.value, it.kind == MethodDefinitionKind::Get);
                    if let Node::Function(function) = &mut method {
                        function.name = it.key.name().unwrap_or_default().as_ref().into();
                        let decorators = it.decorators.iter();
                        function
                            .decorators
                            .extend(decorators.map(|it| self.expression(&it.expression)));
                    }
                    if it.kind == MethodDefinitionKind::Set {
                        rest.push(method);
                        continue;
                    }
                    (&it.key, method)
                }
                ClassElement::PropertyDefinition(it) if let Some(value) = &it.value => {
                    (&it.key, self.expression(value))
                }
                ClassElement::AccessorProperty(it) if let Some(value) = &it.value => {
                    (&it.key, self.expression(value))
                }
                ClassElement::StaticBlock(it) => {
                    rest.push(self.block(&it.body));
                    continue;
                }
                _ => continue,
            };
            match self.key(key) {
                Node::Text(name, _) => {
                    members.push(ClassMember { name, annotation: None, value: Some(value) });
                }
                computed => rest.extend([computed, value]),
            }
        }
        let bases = class.heritage.iter().map(|base| self.expression(&base.expression)).collect();
        Node::Class(Box::new(Class { bases, members, rest }))
    }
}
