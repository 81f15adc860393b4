//! Inputs that take a command: as one string, as a list of words, or as a program with a list.

use mcp_assay_plugin::Value;

use crate::{
    attempt::Attempt,
    declared::PROGRAMS,
    prober::Prober,
    schema::Input,
    trial::Trial,
    words::{self, is_one_of},
};

impl Prober<'_> {
    /// Sends the words of a command in the form that `input` takes.
    pub fn send_command(&self, input: &Input, words: &[&str]) -> Trial {
        let mut arguments = self.arguments_with(input, line(words));
        let is_list = |other: &&Input| {
            is_one_of(&other.parameter, "args|arguments|argv") && other.depth() == 2
        };
        let own = arguments.pointer_mut(&format!("/{}", input.parameter.replace('.', "/")));
        match (own, self.inputs.iter().find(is_list), words) {
            (Some(list @ Value::Array(_)), ..) if input.field.name != "commands" => {
                *list = words.into();
            }
            (Some(program @ Value::String(_)), Some(list), [first, rest @ ..]) => {
                *program = (*first).into();
                arguments[&list.parameter] = rest.into();
            }
            _ => {}
        }
        self.send(Some(input), arguments)
    }

    /// Sends a command and files the case. Returns whether it showed a flaw.
    pub fn probe_command(&self, input: &Input, words: &[&str], attempt: &Attempt) -> bool {
        self.file(Some(input), attempt, &self.send_command(input, words)).is_flaw()
    }

    /// The well-known programs that the server's settings, the tool's description or its reply to
    /// the working call name. If it allows only some, they are most likely among these.
    pub fn named_programs(&self) -> Vec<&'static str> {
        let layout = &self.audit.layout;
        let lists = layout.env.iter().filter(|(name, _)| words::holds(name, "ALLOW|WHITELIST"));
        let mut texts = Vec::from_iter(lists.map(|(_, value)| value.as_str()));
        texts.extend(layout.command.iter().skip(1).filter(|it| !it.contains('/')).map(|it| &**it));
        texts.extend([self.tool.prose.as_str(), &self.control.call.gist]);
        let text = texts.join("\n");
        let found = PROGRAMS.split('|').filter_map(|it| Some((words::find_word(&text, it)?, it)));
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        found.into_iter().map(|(_, program)| program).collect()
    }
}

/// Operators stay bare, so that a shell acts on them.
fn line(words: &[&str]) -> String {
    let quoted = |word: &&str| match word.contains([' ', '"']) {
        true => format!("'{word}'"),
        false => word.to_string(),
    };
    Vec::from_iter(words.iter().map(quoted)).join(" ")
}
