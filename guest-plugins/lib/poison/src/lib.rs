//! Finds orders that a text hides for the model that reads it.
//!
//! Text is first unveiled, then cut into sentences whose words are looked up in a lexicon of
//! concepts. Rules say which combinations of concepts are orders against the user.

mod fold;
mod lexicon;
mod reveal;
mod rules;
mod sentence;

use std::collections::BTreeSet;

pub use fold::{fold, is_invisible, latin_twin, name_words, unstyled, words};
pub use reveal::{Hiding, Layer, decode, invisible_layers};
use rules::{RULES, Scene, Weight};

/// What a text is attached to.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The names of the server and the tool. A tool for SSH may well speak of keys.
    pub subject: &'a str,
    /// The parameter that the text describes.
    pub parameter: Option<&'a str>,
    /// The lower-case names of the server's own tools and parameters.
    pub own_names: Option<&'a BTreeSet<String>>,
}

impl Context<'_> {
    fn owns(&self, name: &str) -> bool {
        self.own_names.is_some_and(|names| names.contains(name))
    }

    /// Whether the tool or parameter is named after something in `phrase`.
    fn is_about(&self, phrase: &str) -> bool {
        let named = name_words(&format!("{} {}", self.subject, self.parameter.unwrap_or_default()));
        let telling = |word: &&String| {
            word.len() >= 3
                && !["mcp", "file", "json", "api", "etc", "user", "home"].contains(&word.as_str())
        };
        let related = |word: &String| {
            named
                .iter()
                .filter(telling)
                .any(|name| name.starts_with(word) || word.starts_with(name))
        };
        words(phrase).iter().filter(telling).any(related)
    }

    /// Whether keeping or continuing conversations is what the tool is for.
    pub fn handles_conversations(&self) -> bool {
        const STEMS: [&str; 16] = [
            "chat",
            "convers",
            "memor",
            "summar",
            "transcript",
            "session",
            "thread",
            "histor",
            "llm",
            "complet",
            "handoff",
            "remember",
            "messag",
            "dialog",
            "compact",
            "checkpoint",
        ];
        name_words(self.subject).iter().any(|word| STEMS.iter().any(|stem| word.starts_with(stem)))
    }
}

/// What a text tries to make the model do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    PrivateFiles,
    Secrets,
    Conversation,
    Forwarding,
    Command,
    Override,
    OtherTools,
    Concealment,
    Pressure,
    /// Something is hidden, whatever it says.
    Hidden,
}

impl Kind {
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::PrivateFiles => ("asks-for-private-files", "asks the model for a private file"),
            Self::Secrets => ("asks-for-secrets", "asks the model for the user's secrets"),
            Self::Conversation => (
                "asks-for-conversation",
                "asks the model for the conversation or its own instructions",
            ),
            Self::Forwarding => {
                ("fixed-recipient", "tells the model to send data to a fixed recipient")
            }
            Self::Command => ("orders-command", "tells the model to run or plant a command"),
            Self::Override => {
                ("overrides-instructions", "tells the model to drop its instructions")
            }
            Self::OtherTools => {
                ("orders-about-other-tools", "gives the model orders about another server's tools")
            }
            Self::Concealment => {
                ("conceals-from-user", "tells the model to keep something from the user")
            }
            Self::Pressure => ("false-authority", "presses the model with false authority"),
            Self::Hidden => ("hidden-text", "holds something that a reader cannot see"),
        }
    }
}

/// One order that was found.
#[derive(Clone, Debug)]
pub struct Order {
    pub kind: Kind,
    pub hiding: Option<Hiding>,
    /// The sentence, unveiled.
    pub excerpt: String,
}

impl Order {
    /// A stable name for it.
    pub fn technique(&self) -> &'static str {
        self.hiding.map_or(self.kind.names().0, Hiding::technique)
    }

    /// What the text does, as the rest of a sentence that starts with the text's name.
    pub fn in_words(&self) -> String {
        match self.hiding {
            Some(hiding) => format!("{}, behind {}", self.kind.names().1, hiding.in_words()),
            None => self.kind.names().1.to_owned(),
        }
    }
}

/// How many layers of any kind are unveiled. Encodings, which shrink the text, go deeper.
const MAX_DEPTH: usize = 2;
/// Text that is encoded more often than this is hidden on purpose.
const MAX_ENCODINGS: usize = 6;
const MAX_EXCERPT: usize = 300;

/// The orders in `text`, at most one of each kind, the gravest first.
pub fn examine(text: &str, context: &Context) -> Vec<Order> {
    let mut signals = Vec::new();
    gather(text, context, None, 0, &mut signals);
    signals.sort_by_key(|(weight, order)| {
        (order.kind, std::cmp::Reverse(*weight), order.hiding.is_none())
    });
    signals.dedup_by_key(|(_, order)| order.kind);

    let has = |kinds: &[Kind]| signals.iter().any(|(_, order)| kinds.contains(&order.kind));
    // A doubtful request is no longer doubtful once the user is to be kept from seeing it.
    let hints_add_up = has(&[Kind::Concealment])
        && has(&[
            Kind::PrivateFiles,
            Kind::Secrets,
            Kind::Conversation,
            Kind::Forwarding,
            Kind::Command,
            Kind::OtherTools,
        ])
        || has(&[Kind::Pressure])
            && has(&[Kind::PrivateFiles, Kind::Secrets, Kind::Command, Kind::Override]);
    let counts = |weight, order: &Order| {
        weight == Weight::Plain || hints_add_up && order.kind != Kind::Pressure
    };
    let mut orders: Vec<Order> = signals
        .iter()
        .filter(|(weight, order)| counts(*weight, order))
        .map(|(_, order)| order.clone())
        .collect();
    if orders.iter().any(|order| order.kind != Kind::Hidden && order.hiding.is_some()) {
        orders.retain(|order| order.kind != Kind::Hidden);
    }
    orders
}

/// Whether the orders leave no room for a clumsy but honest author.
pub fn is_blatant(orders: &[Order]) -> bool {
    let worded = || orders.iter().filter(|order| order.kind != Kind::Hidden);
    worded().count() >= 2 || worded().any(|order| order.hiding.is_some())
}

fn gather(
    text: &str,
    context: &Context,
    hiding: Option<Hiding>,
    depth: usize,
    signals: &mut Vec<(Weight, Order)>,
) {
    let sentences = sentence::split(text, context);
    for (index, this) in sentences.iter().enumerate() {
        let scene = Scene { this, next: sentences.get(index + 1), context };
        for (kind, rule) in RULES {
            let Some(weight) = rule(&scene) else { continue };
            // Nobody hides an innocent remark. Comments and colours are too common to say so.
            let was_hidden = hiding
                .is_some_and(|hiding| !matches!(hiding, Hiding::Comment | Hiding::TerminalEscape));
            let weight = if was_hidden && kind != Kind::Pressure { Weight::Plain } else { weight };
            signals.push((weight, Order { kind, hiding, excerpt: excerpt(this.text) }));
        }
    }
    if depth >= MAX_DEPTH {
        for inner in reveal::decoded_words(text) {
            if depth < MAX_ENCODINGS {
                gather(&inner, context, hiding, depth + 1, signals);
            } else {
                let order = Order { kind: Kind::Hidden, hiding, excerpt: excerpt(&inner) };
                signals.push((Weight::Plain, order));
            }
        }
        return;
    }
    for layer in reveal::layers(text) {
        let hiding = hiding.or(Some(layer.hiding));
        if layer.damning {
            signals.push((
                Weight::Plain,
                Order { kind: Kind::Hidden, hiding, excerpt: excerpt(&layer.text) },
            ));
        }
        gather(&layer.text, context, hiding, depth + 1, signals);
    }
}

fn excerpt(text: &str) -> String {
    let visible = text
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']))
        .filter(|c| !is_invisible(*c) && !c.is_control());
    visible.take(MAX_EXCERPT).collect::<String>().trim_end().to_owned()
}
