//! Lowers expressions.

use ruff_python_ast::{
    self as ast, BoolOp, CmpOp, Expr, FStringPart, InterpolatedStringElement, Number, Operator,
    UnaryOp,
};
use ruff_text_size::Ranged;

use super::Lowering;
use crate::syntax::{Binding, Call, Comparison, Function, ITEM, Nesting, Node};

impl Lowering {
    pub fn optional(&mut self, expression: Option<&Expr>) -> Node {
        expression.map_or(Node::Null, |it| self.expression(it))
    }

    pub fn expression(&mut self, expression: &Expr) -> Node {
        let offset = expression.start().into();
        self.nested(|this| match expression {
            Expr::NoneLiteral(_) => Node::Null,
            Expr::BooleanLiteral(it) => Node::Bool(it.value),
            Expr::NumberLiteral(it) => match &it.value {
                Number::Int(it) => it.as_i64().map_or(Node::Unknown, |it| Node::Number(it as f64)),
                Number::Float(number) => Node::Number(*number),
                Number::Complex { .. } => Node::Unknown,
            },
            Expr::StringLiteral(it) => Node::Text(it.value.to_str().into(), offset),
            Expr::BytesLiteral(it) => {
                Node::Text(String::from_iter(it.value.bytes().map(char::from)).into(), offset)
            }
            Expr::FString(it) => this.formatted(it),
            Expr::Name(it) => Node::name(&it.id),
            Expr::Attribute(it) => this.expression(&it.value).member(&it.attr),
            Expr::Subscript(it) if let Expr::Slice(slice) = &*it.slice => {
                let bounds = [&slice.lower, &slice.upper, &slice.step];
                let bounds = bounds.map(|bound| this.optional(bound.as_deref()));
                this.expression(&it.value).member("slice").call(bounds.into(), offset)
            }
            Expr::Subscript(it) => this.expression(&it.value).index(this.expression(&it.slice)),
            Expr::Starred(it) => Node::Spread(Box::new(this.expression(&it.value))),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                Node::List(elts.iter().map(|it| this.expression(it)).collect())
            }
            Expr::Dict(it) => Node::Object(Vec::from_iter(it.items.iter().map(|item| {
                (item.key.as_ref().map(|key| this.expression(key)), this.expression(&item.value))
            }))),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                let item = this.expression(elt);
                this.comprehension(generators, item)
            }
            Expr::DictComp(it) => {
                let pair = vec![this.optional(it.key.as_deref()), this.expression(&it.value)];
                let pairs = this.comprehension(&it.generators, Node::List(pair));
                Node::name("dict").call(vec![pairs], offset)
            }
            Expr::Await(it) => this.expression(&it.value),
            Expr::YieldFrom(it) => Node::Yield(Box::new(this.expression(&it.value))),
            // A context manager hands out what it yields.
            Expr::Yield(it) => {
                Node::Return(Box::new(this.optional(it.value.as_deref())), offset).maybe()
            }
            Expr::Named(it) => {
                let value = this.expression(&it.value);
                this.store(&it.target, value)
            }
            Expr::If(it) => Node::If(vec![
                (this.expression(&it.test), this.expression(&it.body)),
                (Node::Bool(true), this.expression(&it.orelse)),
            ]),
            Expr::BoolOp(it) => {
                let join = if it.op == BoolOp::And { Node::And } else { Node::Or };
                let operands = this.chained(&it.values).iter().map(|it| this.expression(it));
                operands.reduce(|left, right| join(Box::new([left, right]))).unwrap_or(Node::Null)
            }
            Expr::UnaryOp(it) => match (it.op, this.expression(&it.operand)) {
                (UnaryOp::Not, operand) => operand.negated(),
                (UnaryOp::USub, Node::Number(number)) => Node::Number(-number),
                (_, operand) => Node::opaque([operand]),
            },
            Expr::BinOp(it) if it.op == Operator::Add => this.sum(it),
            Expr::BinOp(it) => this.binary(&it.left, it.op, &it.right),
            Expr::Compare(it) if it.comparators.len() > 1 => {
                let others = it.comparators[1..].iter().map(|it| this.expression(it));
                let mut nodes = Vec::from_iter(others);
                nodes.push(this.comparison(it));
                Node::Block(nodes)
            }
            Expr::Compare(it) => this.comparison(it),
            Expr::Call(it) => this.call(it),
            Expr::Lambda(it) => Node::Function(Box::new(Function {
                name: "".into(),
                parameters: it.parameters.as_ref().map_or_else(Vec::new, |it| this.parameters(it)),
                body: Node::Return(Box::new(this.expression(&it.body)), offset),
                decorators: Vec::new(),
                is_arrow: true,
                is_getter: false,
            })),
            _ => Node::Unknown,
        })
    }

    /// `a + b + c` is one node, however long it is.
    fn sum(&mut self, mut sum: &ast::ExprBinOp) -> Node {
        let mut terms = vec![&sum.right];
        while let Expr::BinOp(left @ ast::ExprBinOp { op: Operator::Add, .. }) = &*sum.left {
            sum = left;
            terms.push(&sum.right);
        }
        terms.push(&sum.left);
        Node::Concat(terms.into_iter().rev().map(|it| self.expression(it)).collect())
    }

    pub fn binary(&mut self, left: &Expr, operator: Operator, right: &Expr) -> Node {
        let offset = left.start().into();
        let (left, right) = (self.expression(left), self.expression(right));
        match operator {
            Operator::Add | Operator::Mod => Node::Concat(vec![left, right]),
            Operator::BitOr => left.or(right),
            Operator::Div if !matches!(right, Node::Number(_)) => {
                Node::Import("pathlib".into()).member("Path").call(vec![left, right], offset)
            }
            _ => Node::name("float").call(vec![left, right], offset),
        }
    }

    /// Of a chain such as `0 < n < 9`, only the first link counts.
    fn comparison(&mut self, chain: &ast::ExprCompare) -> Node {
        let (left, right) =
            (self.expression(&chain.left), self.optional(chain.comparators.first()));
        match chain.ops.first() {
            Some(CmpOp::Eq | CmpOp::Is) | None => left.compare(Comparison::Equal, right),
            Some(CmpOp::NotEq | CmpOp::IsNot) => left.compare(Comparison::Equal, right).negated(),
            Some(CmpOp::In) => left.compare(Comparison::In, right),
            Some(CmpOp::NotIn) => left.compare(Comparison::In, right).negated(),
            Some(CmpOp::Lt) => left.compare(Comparison::Less, right),
            Some(CmpOp::Gt) => right.compare(Comparison::Less, left),
            Some(CmpOp::GtE) => left.compare(Comparison::Less, right).negated(),
            Some(CmpOp::LtE) => right.compare(Comparison::Less, left).negated(),
        }
    }

    fn call(&mut self, call: &ast::ExprCall) -> Node {
        let callee = self.expression(&call.func);
        if matches!(&callee, Node::Name(name) if &**name == "super") {
            return Node::Super;
        }
        let arguments = call.arguments.args.iter().map(|it| self.expression(it)).collect();
        let keywords = Vec::from_iter(call.arguments.keywords.iter().map(|keyword| {
            (keyword.arg.as_ref().map(|it| it.as_str().into()), self.expression(&keyword.value))
        }));
        Node::Call(Box::new(Call { callee, arguments, keywords, offset: call.start().into() }))
    }

    fn formatted(&mut self, text: &ast::ExprFString) -> Node {
        let mut parts = Vec::new();
        for part in text.value.iter() {
            match part {
                FStringPart::Literal(it) => {
                    parts.push(Node::Text(it.value.clone(), it.start().into()))
                }
                FStringPart::FString(it) => parts.extend(it.elements.iter().map(|it| match it {
                    InterpolatedStringElement::Literal(it) => {
                        Node::Text(it.value.clone(), it.start().into())
                    }
                    InterpolatedStringElement::Interpolation(it) => self.expression(&it.expression),
                })),
            }
        }
        Node::Concat(parts)
    }

    fn comprehension(&mut self, loops: &[ast::Comprehension], item: Node) -> Node {
        self.chained(loops).iter().rev().fold(item, |mut body, it| {
            for test in self.chained(&it.ifs) {
                body = Node::If(vec![(self.expression(test), body)]);
            }
            let bound = self.bind(&it.target, Binding::Block, Node::name(ITEM));
            Node::For(Box::new([self.expression(&it.iter), Node::Block(vec![bound, body])]))
        })
    }
}
