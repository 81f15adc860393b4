//! Works out what goes into an expression.

use super::{
    Sink,
    calls::{self, Effect},
    graph::ARGUMENTS,
    value::{Value, key},
    walk::Walker,
};
use crate::{
    code::{Call, Span},
    lexer::Kind,
    secret_rules::is_credential_name,
};

const MAX_DEPTH: u32 = 8;

impl Walker<'_, '_> {
    pub fn evaluate(&self, span: Span) -> Value {
        self.value_of(span, 0)
    }

    fn value_of(&self, span: Span, depth: u32) -> Value {
        let code = self.code;
        // `part` is what a later `?` would turn into a mere condition.
        let (mut whole, mut part) = (Value::default(), Value::default());
        let (mut splices, mut in_condition) = (false, false);
        for at in code.level(span.start).take_while(|at| *at < span.end && depth < MAX_DEPTH) {
            let token = code.token(at);
            match token.kind {
                Kind::Name => match code.text(at) {
                    "if" | "else" if code.python => in_condition = code.text(at) == "if",
                    "function" | "class" => break,
                    name if !in_condition => self.read(at, name, &mut part),
                    _ => {}
                },
                _ if in_condition => {}
                Kind::Open if code.is_operator(at.wrapping_sub(1), "=>") && token.sign == b'{' => {
                    break;
                }
                Kind::Open => self.bracket(at, depth, &mut part),
                Kind::Text | Kind::Operator if token.kind == Kind::Text || token.sign == b',' => {
                    whole.add(std::mem::take(&mut part));
                }
                Kind::Operator if token.sign == b'?' => part = Value::default(),
                Kind::Operator => splices |= matches!(token.sign, b'+' | b'%'),
                _ => {}
            }
        }
        whole.add(part);
        if splices { whole.spliced() } else { whole }
    }

    fn read(&self, at: usize, name: &str, part: &mut Value) {
        let code = self.code;
        let (before, after) = (code.sign(at.wrapping_sub(1)), code.sign(at + 1));
        if before != b'.' {
            let is_key = after == b'=' || after == b':' && matches!(before, b'{' | b',');
            let is_harmless = after == b'.' && self.is_harmless(code.name(at + 2));
            if let Some(value) = self.variables.get(&key(name)).filter(|_| !is_key && !is_harmless)
            {
                // One field of the environment is no longer all of it.
                let narrows = after == b'[' || after == b'.' && code.sign(at + 3) != b'(';
                part.add(if narrows && value.environment { value.processed() } else { *value });
            }
            return;
        }
        match (code.name(at.wrapping_sub(2)), name) {
            ("params", "arguments") => part.add(Value::of(ARGUMENTS)),
            ("process", "env") | ("os", "environ") if self.reveals_secrets(at) => {
                part.add(Value::environment())
            }
            (_, "text" | "data" | "content" | "body" | "read") => part.page |= part.response,
            (_, "length") => *part = Value::default(),
            _ => {}
        }
    }

    /// Whether the mention of the environment at `at` is of all of it, or of a secret in it.
    fn reveals_secrets(&self, at: usize) -> bool {
        let code = self.code;
        let variable = match (code.sign(at + 1), code.text(at + 2)) {
            (b'.', "items" | "copy" | "values") => return true,
            (b'.' | b'[', variable) => variable,
            _ => return code.name(at.wrapping_sub(3)) != "in",
        };
        // Only where it is spelt out in a string: elsewhere it is tested or handed to a client.
        code.kind(at.wrapping_sub(3)) == Kind::Text && is_credential_name(variable)
    }

    fn bracket(&self, open: usize, depth: u32, part: &mut Value) {
        let code = self.code;
        let inside = || self.value_of(open + 1..code.partner(open), depth + 1);
        let follows_value = matches!(code.kind(open.wrapping_sub(1)), Kind::Name | Kind::Close)
            && !matches!(
                code.name(open.wrapping_sub(1)),
                "return" | "in" | "of" | "or" | "else" | "await"
            );
        match code.sign(open) {
            b'`' => part.add(inside().spliced()),
            b'[' | b'(' if code.string(open + 1) == Some("arguments") => {
                part.add(Value::of(ARGUMENTS))
            }
            // An index picks from what the code holds already.
            b'[' if follows_value => {}
            _ => match code.call(open).filter(|_| follows_value) {
                Some(call) => self.result(&call, inside, part),
                None => part.add(inside()),
            },
        }
    }

    /// `part` holds the receiver, and becomes the result.
    fn result(&self, call: &Call, arguments: impl Fn() -> Value, part: &mut Value) {
        match self.sink_of(call) {
            Some(Sink::Url) => {
                let is_chosen = self
                    .code
                    .string(call.open + 1)
                    .or(self.code.string(call.open + 2))
                    .is_none_or(str::is_empty);
                *part = arguments().processed();
                part.response = is_chosen && !part.is_inert();
                return;
            }
            Some(_) => return *part = Value::default(),
            None => {}
        }
        let effect = calls::effect(call.name);
        match effect {
            Effect::Erases => *part = part.processed(),
            Effect::Checks => part.add(arguments().processed().checked()),
            Effect::Keeps => part.add(arguments()),
            Effect::Splices => {
                part.add(arguments());
                *part = part.spliced();
            }
            // An error holds its message.
            Effect::Unknown if call.name.ends_with("Error") || call.name.ends_with("Exception") => {
                part.add(arguments())
            }
            Effect::Unknown => {
                part.add(arguments());
                *part = part.processed();
            }
        }
    }
}
