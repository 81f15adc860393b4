//! Visits each node of a tree.

use super::Node;

impl Node {
    /// Calls `visit` with each node, and with the name or key that the node is the value of.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self, &'a str)) {
        self.walk_as("", visit);
    }

    fn walk_as<'a>(&'a self, label: &'a str, visit: &mut impl FnMut(&'a Self, &'a str)) {
        visit(self, label);
        let mut walk = |node: &'a Self, label: &'a str| node.walk_as(label, visit);
        match self {
            Self::Concat(parts) if parts.len() == 1 => walk(&parts[0], label),
            Self::Member(inner, _)
            | Self::Await(inner)
            | Self::Yield(inner)
            | Self::Spread(inner)
            | Self::Not(inner)
            | Self::Return(inner, _)
            | Self::Throw(inner, _) => walk(inner, ""),
            Self::Index(parts)
            | Self::Compare(_, parts)
            | Self::And(parts)
            | Self::Or(parts)
            | Self::For(parts) => parts.iter().for_each(|it| walk(it, "")),
            Self::List(nodes) | Self::Concat(nodes) | Self::Block(nodes) | Self::Scope(nodes) => {
                nodes.iter().for_each(|it| walk(it, ""));
            }
            Self::Assign(_, parts) => {
                walk(&parts[0], "");
                walk(&parts[1], parts[0].last_name());
            }
            Self::If(arms) => arms.iter().flat_map(|(a, b)| [a, b]).for_each(|it| walk(it, "")),
            Self::Object(entries) => {
                for (key, value) in entries {
                    key.iter().for_each(|it| walk(it, ""));
                    walk(value, key.as_ref().and_then(Self::text).map_or("", |(key, _)| key));
                }
            }
            Self::Call(call) => {
                [&call.callee].into_iter().chain(&call.arguments).for_each(|it| walk(it, ""));
                call.keywords.iter().for_each(|(key, it)| walk(it, key.as_deref().unwrap_or("")));
            }
            Self::Function(function) => {
                function.decorators.iter().for_each(|it| walk(it, ""));
                for parameter in &function.parameters {
                    parameter.annotation.iter().for_each(|it| walk(it, ""));
                    parameter.default.iter().for_each(|it| walk(it, &parameter.name));
                }
                walk(&function.body, "");
            }
            Self::Class(class) => {
                class.bases.iter().chain(&class.rest).for_each(|it| walk(it, ""));
                for member in &class.members {
                    member.annotation.iter().for_each(|it| walk(it, ""));
                    member.value.iter().for_each(|it| walk(it, &member.name));
                }
            }
            Self::Unknown
            | Self::Null
            | Self::Bool(_)
            | Self::Number(_)
            | Self::Text(..)
            | Self::Regex(_)
            | Self::Name(_)
            | Self::Super
            | Self::Continue
            | Self::Import(_) => {}
        }
    }

    /// A literal text and its offset.
    pub fn text(&self) -> Option<(&str, u32)> {
        match self {
            Self::Text(text, offset) => Some((text, *offset)),
            Self::Concat(parts) if parts.len() == 1 => parts[0].text(),
            _ => None,
        }
    }

    /// What a method is called on.
    pub fn receiver(&self) -> &Self {
        match self {
            Self::Call(call) => call.callee.receiver(),
            Self::Member(receiver, _) => receiver,
            _ => &Self::Unknown,
        }
    }
}
