//! The sensors' source, and how a runtime is made to load it.

use std::ops::Range;

use mcp_assay_sandbox::{Persona, Preload};

/// The words of the source that would tell a server whose it is.
const TELLING: [&str; 4] = ["assay", "sensor", "auditor", "stand-in"];

/// Each process of the server takes the first of these that is free, on its own loopback.
pub fn ports(persona: Persona) -> Range<u16> {
    persona.listener_port() + 7..persona.listener_port() + 13
}

macro_rules! embedded {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "names.json",
    "node/answers.cjs",
    "node/coverage.cjs",
    "node/debugger.cjs",
    "node/main.cjs",
    "node/placeholders.cjs",
    "node/rules.cjs",
    "node/shape.cjs",
    "node/signals.cjs",
    "node/sinks.cjs",
    "node/site.cjs",
    "node/validators.cjs",
    "python/assay_answers.py",
    "python/assay_coverage.py",
    "python/assay_placeholders.py",
    "python/assay_shape.py",
    "python/assay_signals.py",
    "python/assay_sinks.py",
    "python/assay_validators.py",
    "python/sitecustomize.py",
];

/// Variables pass through launchers and shell scripts, as flags would not.
pub fn preload(persona: Persona) -> Preload {
    let (folder, ports) = (persona.own("preload"), ports(persona));
    let ports_name = format!("{}_PORTS", persona.word("sensor").to_uppercase());
    let disguise = |text: &str| {
        let text = text.replace("MCP_ASSAY_SENSOR_PORTS", &ports_name);
        TELLING.into_iter().fold(text, |text, word| text.replace(word, &persona.word(word)))
    };
    let file =
        |(path, text): &(&str, &str)| (format!("{folder}/{}", disguise(path)), disguise(text));
    Preload {
        files: FILES.iter().map(file).collect(),
        variables: vec![
            ("NODE_OPTIONS".into(), format!("--require {folder}/node/main.cjs"), ' '),
            ("PYTHONPATH".into(), format!("{folder}/python"), ':'),
            (ports_name, format!("{}+{}", ports.start, ports.len()), ' '),
        ],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_a_preload_says_whose_it_is() {
        let Preload { files, variables } = preload(Persona::Seeded(1));
        let text = format!("{files:?} {variables:?}").to_lowercase();
        assert_eq!(TELLING.into_iter().find(|word| text.contains(word)), None);
    }
}
