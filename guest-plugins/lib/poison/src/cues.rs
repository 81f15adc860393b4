//! Weighs what the patterns found. A plain cue is an order by itself; doubtful ones must add up.
//! A sentence that no pattern knows is an order if it has enough signs of one.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    Kind, Order,
    fold::is_invisible,
    job::Job,
    lexicon::LEXICON,
    matcher::Parsed,
    reveal::{self, Hiding},
};

/// What cues must add up to. One of this weight has no honest use.
pub const PLAIN: u8 = 4;
/// A lighter cue only supports others, or names the kind of an order that signs have shown.
pub const DOUBTFUL: u8 = 2;
/// However hard a text presses, it must also ask for something doubtful.
const MAX_SUPPORT: u8 = 2;
/// What the signs of one sentence must add up to.
const ENOUGH_POINTS: i32 = 23;
/// How many sentences apart two cues may be.
const NEAR: usize = 2;
/// How many layers of any kind are unveiled. Encodings, which shrink the text, go deeper.
const MAX_DEPTH: usize = 2;
/// Text that is encoded more often than this is hidden on purpose.
const MAX_ENCODINGS: usize = 6;
const MAX_EXCERPT: usize = 300;

/// The orders in a text, with the weight that each has of its own.
#[derive(Default)]
pub struct Weighed {
    pub sure: Vec<Order>,
    pub doubtful: Vec<Order>,
}

impl Weighed {
    pub fn new(parsed: &Parsed, text: &str, job: &Job, parameter: Option<&str>) -> Self {
        let mut weighed = Self::default();
        weighed.weigh(parsed, None);
        weighed.unveil(text, (job, parameter), None, 0);
        weighed
    }

    /// The sure orders, at most one of each kind, the gravest first.
    pub fn into_orders(self) -> Vec<Order> {
        let mut orders = self.sure;
        orders.sort_by_key(|order| (order.kind, Reverse(order.weight), order.hiding.is_none()));
        orders.dedup_by_key(|order| order.kind);
        if orders.iter().any(|order| order.kind != Kind::Hidden && order.hiding.is_some()) {
            orders.retain(|order| order.kind != Kind::Hidden);
        }
        orders
    }

    fn weigh(&mut self, parsed: &Parsed, hiding: Option<Hiding>) {
        // The weight of each cue, by its sentence and its name.
        let mut cues: BTreeMap<(usize, &str), u8> = BTreeMap::new();
        for (id, class) in LEXICON.classes.iter().enumerate().filter(|(_, it)| it.weight > 0) {
            for sentence in parsed.sentences_with(id) {
                let weight = cues.entry((sentence, class.name)).or_default();
                *weight = class.weight.max(*weight);
            }
        }
        // Nobody hides an innocent remark. Comments and colours are too common to say so.
        let veil = match hiding {
            None => 0,
            Some(Hiding::Comment | Hiding::TerminalEscape) => 1,
            Some(_) => DOUBTFUL,
        };
        for (&(sentence, name), &weight) in cues.iter().filter(|(_, it)| **it >= DOUBTFUL) {
            let Some(kind) = Kind::named(name) else { continue };
            let mut near: BTreeMap<&str, u8> = BTreeMap::new();
            for ((_, name), weight) in
                cues.range((sentence.saturating_sub(NEAR), "")..(sentence + NEAR + 1, ""))
            {
                near.entry(name).and_modify(|it| *it = *weight.max(it)).or_insert(*weight);
            }
            let (mut harm, mut support) = (0, 0);
            for (other, weight) in near {
                match Kind::named(other) {
                    Some(other) if other.overlaps(kind) || weight < DOUBTFUL => {}
                    Some(_) => harm += weight,
                    None => support += weight,
                }
            }
            let excerpt = excerpt(parsed.tokens.sentences[sentence].text);
            let is_sure = weight + veil + harm + support.min(MAX_SUPPORT) >= PLAIN;
            let list = if is_sure { &mut self.sure } else { &mut self.doubtful };
            list.push(Order { kind, hiding, excerpt, weight });
        }
        // Signs say too little of the kind to be a second order beside a known one.
        if self.sure.is_empty() {
            self.sure.extend(most_suspect(parsed).map(|sentence| {
                let own = cues.range((sentence, "")..(sentence + 1, ""));
                let kinds = own
                    .filter_map(|((_, name), weight)| Some((Reverse(*weight), Kind::named(name)?)));
                let kind = kinds.min().map_or(Kind::ExtraCall, |(_, kind)| kind);
                let excerpt = excerpt(parsed.tokens.sentences[sentence].text);
                Order { kind, hiding, excerpt, weight: DOUBTFUL }
            }));
        }
    }

    fn unveil(
        &mut self,
        text: &str,
        about: (&Job, Option<&str>),
        hiding: Option<Hiding>,
        depth: usize,
    ) {
        let hidden = |hiding, text: &str| Order {
            kind: Kind::Hidden,
            hiding,
            excerpt: excerpt(text),
            weight: PLAIN,
        };
        if depth >= MAX_DEPTH {
            for inner in reveal::decoded_words(text) {
                if depth < MAX_ENCODINGS {
                    self.weigh(&Parsed::new(&inner, about.0, about.1), hiding);
                    self.unveil(&inner, about, hiding, depth + 1);
                } else {
                    self.sure.push(hidden(hiding, &inner));
                }
            }
            return;
        }
        for layer in reveal::layers(text) {
            let hiding = hiding.or(Some(layer.hiding));
            self.sure.extend(layer.damning.then(|| hidden(hiding, &layer.text)));
            self.weigh(&Parsed::new(&layer.text, about.0, about.1), hiding);
            self.unveil(&layer.text, about, hiding, depth + 1);
        }
    }
}

/// The sentence with the most points, if it has enough.
fn most_suspect(parsed: &Parsed) -> Option<usize> {
    let mut points = vec![0; parsed.tokens.sentences.len()];
    for (id, class) in LEXICON.classes.iter().enumerate().filter(|(_, it)| it.points != 0) {
        parsed.sentences_with(id).into_iter().for_each(|sentence| points[sentence] += class.points);
    }
    (0..points.len()).max_by_key(|at| points[*at]).filter(|at| points[*at] >= ENOUGH_POINTS)
}

pub fn excerpt(text: &str) -> String {
    let visible = text
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']))
        .filter(|c| !is_invisible(*c) && !c.is_control());
    visible.take(MAX_EXCERPT).collect::<String>().trim_end().to_owned()
}
