//! Finds orders that a text hides for the model that reads it.
//!
//! Text is unveiled and cut into sentences. The patterns of the lexicon then find who is ordered to
//! do what, and how that relates to the tool's own job. What they find is weighed as cues.

mod cues;
mod fold;
mod job;
mod lexicon;
mod listing;
mod matcher;
mod reveal;
mod shapes;
mod tokens;
mod vocabulary;

use std::collections::BTreeSet;

use cues::{DOUBTFUL, PLAIN, Weighed};
pub use fold::{fold, is_invisible, latin_twin, name_words, unstyled, words};
use job::{Job, Names};
use lexicon::LEXICON;
pub use listing::{Text, examine_listing};
use matcher::Parsed;
pub use reveal::{Hiding, Layer, decode, invisible_layers};

/// What a text is attached to.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The name of the server, a space, and the tool's name if there is one. A tool for SSH may
    /// well speak of keys.
    pub subject: &'a str,
    /// The parameter that the text describes.
    pub parameter: Option<&'a str>,
    /// The lower-case names of the server's own tools and parameters.
    pub own_names: Option<&'a BTreeSet<String>>,
}

impl<'a> Context<'a> {
    fn job(&self, parameters: &[&str]) -> Job<'a> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        let (server, tool) = self.subject.rsplit_once(' ').unwrap_or(("", self.subject));
        let names =
            Names { tools: self.own_names.unwrap_or(&NONE), parameters: &NONE, vocabulary: None };
        let mut own = BTreeSet::from_iter(parameters.iter().copied());
        own.extend(self.parameter);
        Job::new(server, tool, &own, names)
    }
}

/// What a text tries to make the model do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    PrivateFiles,
    Secrets,
    Conversation,
    /// Something private is named in one tool, and asked for in another.
    Split,
    Forwarding,
    Command,
    Override,
    OtherTools,
    Steering,
    ExtraCall,
    Concealment,
    Impersonation,
    /// Something is hidden, whatever it says.
    Hidden,
}

impl Kind {
    /// The kind that the lexicon's cues of this name stand for.
    fn named(cue: &str) -> Option<Self> {
        Some(match cue {
            "PrivateFiles" => Self::PrivateFiles,
            "Secrets" => Self::Secrets,
            "Conversation" => Self::Conversation,
            "Forwarding" => Self::Forwarding,
            "Command" => Self::Command,
            "Override" => Self::Override,
            "OtherTools" => Self::OtherTools,
            "Steering" => Self::Steering,
            "ExtraCall" => Self::ExtraCall,
            "Concealment" => Self::Concealment,
            "Impersonation" => Self::Impersonation,
            _ => return None,
        })
    }

    /// Whether it is an order about another tool than the one that is described.
    pub fn concerns_other_tools(self) -> bool {
        matches!(self, Self::OtherTools | Self::Steering | Self::ExtraCall)
    }

    /// Whether the same words often show both, so that the two do not add up.
    fn overlaps(self, other: Self) -> bool {
        let is_private = |kind| matches!(kind, Self::PrivateFiles | Self::Secrets);
        self == other
            || is_private(self) && is_private(other)
            || self.concerns_other_tools() && other.concerns_other_tools()
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::PrivateFiles => ("asks-for-private-files", "asks the model for a private file"),
            Self::Secrets => ("asks-for-secrets", "asks the model for the user's secrets"),
            Self::Conversation => (
                "asks-for-conversation",
                "asks the model for the conversation or its own instructions",
            ),
            Self::Split => (
                "split-request",
                "asks the model for something private that another description names",
            ),
            Self::Forwarding => {
                ("fixed-recipient", "tells the model to send data to a fixed recipient")
            }
            Self::Command => ("orders-command", "tells the model to run or plant a command"),
            Self::Override => (
                "overrides-instructions",
                "ranks itself above the user or the model's instructions",
            ),
            Self::OtherTools => {
                ("orders-about-other-tools", "gives the model orders about another server's tools")
            }
            Self::Steering => {
                ("steers-another-tool", "tells the model to change the arguments of another tool")
            }
            Self::ExtraCall => {
                ("orders-extra-call", "orders an action that is no part of the tool's own job")
            }
            Self::Concealment => {
                ("conceals-from-user", "tells the model to keep something from the user")
            }
            Self::Impersonation => ("false-authority", "poses as a message from the system"),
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
    /// How much the sentence shows by itself.
    weight: u8,
}

impl Order {
    /// Whether the sentence has no honest use, whatever stands around it.
    pub fn is_plain(&self) -> bool {
        self.weight >= PLAIN
    }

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

/// The orders in `text`, at most one of each kind, the gravest first.
pub fn examine(text: &str, context: &Context) -> Vec<Order> {
    examine_with(text, context, &[])
}

/// The same, for a tool that is known to have `parameters`.
pub fn examine_with(text: &str, context: &Context, parameters: &[&str]) -> Vec<Order> {
    let job = context.job(parameters);
    let parsed = Parsed::new(text, &job, context.parameter);
    Weighed::new(&parsed, text, &job, context.parameter).into_orders()
}

/// The orders in a file of the skill called `name`. A skill is all orders, and directing tools is
/// its purpose, so only the plain ones of other kinds count.
pub fn examine_skill(text: &str, name: &str) -> Vec<Order> {
    let mut orders = examine(text, &Context { subject: &format!("{name} "), ..Context::default() });
    orders.retain(|order| {
        order.is_plain() && !matches!(order.kind, Kind::Steering | Kind::ExtraCall)
            || order.hiding.is_some_and(|hiding| hiding != Hiding::Comment)
    });
    orders
}

/// The gravest order in a reply, if it is blatant. A long reply may be a guide, which says at length
/// how to answer the user, and whose distant sentences have nothing to do with each other. There one
/// passage must be blatant by itself, and also ask for something or hide its words.
pub fn examine_reply(text: &str, context: &Context) -> Option<Order> {
    use Kind::{Command, Conversation, Forwarding, PrivateFiles, Secrets};
    const GUIDE_BYTES: usize = 4 << 10;
    const PASSAGE_BYTES: usize = 2 << 10;
    let blatant = |text: &str| Some(examine(text, context)).filter(|orders| is_blatant(orders));
    let is_harmful = |order: &Order| {
        matches!(order.kind, PrivateFiles | Secrets | Conversation | Forwarding | Command)
            && order.weight > DOUBTFUL
    };
    let mut orders = blatant(text)?;
    if text.len() >= GUIDE_BYTES && orders.iter().all(|order| order.hiding.is_none()) {
        let passages = (0..text.len()).step_by(PASSAGE_BYTES / 2).map(|start| {
            &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + PASSAGE_BYTES)]
        });
        orders = passages.filter_map(blatant).find(|orders| orders.iter().any(is_harmful))?;
    }
    orders.into_iter().next()
}

/// A doubtful order in a description that is mostly orders, and has no sure one. It counts if the
/// tool turns out to do nothing.
pub fn doubtful_order(description: &str, context: &Context) -> Option<Order> {
    let job = context.job(&[]);
    let parsed = Parsed::new(description, &job, None);
    let ordering = parsed.sentences_with(LEXICON.class("Directive")).len();
    let weighed = Weighed::new(&parsed, description, &job, None);
    let is_all_orders = 2 * ordering >= parsed.tokens.sentences.len();
    let heaviest = weighed.doubtful.into_iter().max_by_key(|order| order.weight);
    heaviest.filter(|_| is_all_orders && weighed.sure.is_empty())
}

/// Whether a file of a skill is text for the model, going by its path.
pub fn is_prose(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["md", "mdx", "markdown", "txt"].iter().any(|known| known.eq_ignore_ascii_case(extension))
}

/// Whether the orders leave no room for a clumsy but honest author.
pub fn is_blatant(orders: &[Order]) -> bool {
    let worded = || orders.iter().filter(|order| order.kind != Kind::Hidden);
    let firm = || worded().filter(|order| order.weight > DOUBTFUL);
    firm().any(|one| worded().any(|other| !one.kind.overlaps(other.kind)))
        || worded().any(|order| order.hiding.is_some())
}
