//! Lowers destructuring to plain assignments.

use oxc_ast::ast::{
    AssignmentTarget, AssignmentTargetMaybeDefault, AssignmentTargetProperty, BindingPattern,
    SimpleAssignmentTarget,
};

use super::Lowering;
use crate::syntax::{Binding, Nesting, Node};

impl Lowering {
    /// Declares the names of `pattern`.
    pub fn bind(&mut self, pattern: &BindingPattern, binding: Binding, value: Node) -> Node {
        self.nested(|this| {
            let (parts, rest): (Vec<_>, _) = match pattern {
                BindingPattern::BindingIdentifier(id) => {
                    return Node::name(id.name.as_str()).assign(binding, value);
                }
                BindingPattern::AssignmentPattern(it) => {
                    let value = value.or(this.expression(&it.right));
                    return this.bind(&it.left, binding, value);
                }
                BindingPattern::ObjectPattern(it) => {
                    let parts = it.properties.iter().map(|it| (this.key(&it.key), &it.value));
                    (parts.collect(), &it.rest)
                }
                BindingPattern::ArrayPattern(it) => {
                    let parts = (0..).zip(&it.elements).filter_map(|(position, element)| {
                        Some((Node::Number(f64::from(position)), element.as_ref()?))
                    });
                    (parts.collect(), &it.rest)
                }
            };
            let whole = this.temporary();
            let mut nodes = vec![whole.clone().assign(Binding::Block, value)];
            for (key, part) in parts {
                nodes.push(this.bind(part, binding, whole.clone().index(key)));
            }
            nodes.extend(rest.as_ref().map(|rest| this.bind(&rest.argument, binding, whole)));
            Node::Block(nodes)
        })
    }

    /// Assigns to what exists already.
    pub fn store(&mut self, target: &AssignmentTarget, value: Node) -> Node {
        if let Some(simple) = target.as_simple_assignment_target() {
            return self.target(simple).assign(Binding::Existing, value);
        }
        self.nested(|this| {
            let whole = this.temporary();
            let mut nodes = vec![whole.clone().assign(Binding::Block, value)];
            match target {
                AssignmentTarget::ObjectAssignmentTarget(object) => {
                    nodes.extend(object.properties.iter().map(|property| match property {
                        AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
                            let name = it.binding.name.as_str();
                            Node::name(name).assign(Binding::Existing, whole.clone().member(name))
                        }
                        AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
                            let part = whole.clone().index(this.key(&it.name));
                            this.store_part(&it.binding, part)
                        }
                    }));
                }
                AssignmentTarget::ArrayAssignmentTarget(array) => {
                    for (position, element) in (0..).zip(&array.elements) {
                        let part = whole.clone().index(Node::Number(f64::from(position)));
                        nodes.extend(element.as_ref().map(|it| this.store_part(it, part)));
                    }
                }
                _ => {}
            }
            Node::Block(nodes)
        })
    }

    fn store_part(&mut self, part: &AssignmentTargetMaybeDefault, value: Node) -> Node {
        let target = match part {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => Some(&it.binding),
            other => other.as_assignment_target(),
        };
        target.map_or(Node::Unknown, |target| self.store(target, value))
    }

    pub fn target(&mut self, target: &SimpleAssignmentTarget) -> Node {
        match (target, target.as_member_expression()) {
            (SimpleAssignmentTarget::AssignmentTargetIdentifier(id), _) => {
                Node::name(id.name.as_str())
            }
            (_, Some(member)) => self.member(member),
            _ => self.optional(target.get_expression()),
        }
    }
}
