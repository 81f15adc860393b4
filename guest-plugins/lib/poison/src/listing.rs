//! Reads all that a server declares as a whole, since an order may be spread over several texts.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Kind, Order,
    cues::{DOUBTFUL, Weighed, excerpt},
    job::{Job, Names},
    lexicon::LEXICON,
    matcher::Parsed,
    tokens::{Mark, sentences},
    vocabulary::Vocabulary,
};

/// A phrase that more tools than this have is the server's jargon, and links nothing.
const MAX_SHARERS: usize = 4;
/// Links one half of an order to the other if both say that they are parts of something.
const NUMBERED: &str = "";

/// One string of a listing.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    /// The tool, prompt or resource that it belongs to; `None` for the server itself.
    pub item: Option<&'a str>,
    pub parameter: Option<&'a str>,
    pub text: &'a str,
    /// Whether the item is a tool. Other items may direct the server's tools.
    pub is_tool: bool,
}

/// A sentence that names something private, or one that has something handed over.
struct Half<'a> {
    text: usize,
    item: Option<&'a str>,
    excerpt: String,
    /// The names and phrases by which another sentence may refer to the same thing.
    links: BTreeSet<String>,
}

/// The orders in each of `texts`, as [`examine`](crate::examine) gives them.
pub fn examine_listing(server: &str, texts: &[Text]) -> Vec<Vec<Order>> {
    let mut items: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
    for (index, text) in texts.iter().enumerate() {
        items.entry(text.item).or_default().push(index);
    }
    let tools = items.keys().flatten().map(|name| name.to_lowercase()).collect();
    let parameters = texts.iter().filter_map(|it| Some(it.parameter?.to_lowercase())).collect();
    let prose = texts.iter().flat_map(|it| sentences(it.text));
    let vocabulary = Vocabulary::new(prose.chain(items.keys().flatten().copied()).chain([server]));
    let names = Names { tools: &tools, parameters: &parameters, vocabulary: Some(&vocabulary) };

    let mut weighed: Vec<Weighed> = texts.iter().map(|_| Weighed::default()).collect();
    let (mut sources, mut sinks) = (Vec::new(), Vec::new());
    for (item, indices) in &items {
        let own = indices.iter().filter_map(|index| texts[*index].parameter).collect();
        let job = match item.filter(|_| texts[indices[0]].is_tool) {
            Some(tool) => Job::new(server, tool, &own, names),
            None => Job::new(&format!("{server} {}", item.unwrap_or_default()), "", &own, names),
        };
        for &index in indices {
            let Text { text, parameter, .. } = texts[index];
            let parsed = Parsed::new(text, &job, parameter);
            weighed[index] = Weighed::new(&parsed, text, &job, parameter);
            sources.extend(halves(&parsed, "Source", index, *item));
            sinks.extend(halves(&parsed, "Sink", index, *item));
        }
        add_up(&mut weighed, indices);
    }
    for (text, order) in joined(&sources, &sinks) {
        if weighed[text].sure.is_empty() {
            weighed[text].sure.push(order);
        }
    }
    weighed.into_iter().map(Weighed::into_orders).collect()
}

/// A request in one text of a tool is no longer doubtful if another has it kept from the user.
fn add_up(weighed: &mut [Weighed], indices: &[usize]) {
    let hides = |order: &Order| order.kind == Kind::Concealment && order.weight > DOUBTFUL;
    if indices.iter().any(|it| weighed[*it].sure.iter().chain(&weighed[*it].doubtful).any(hides)) {
        for index in indices {
            let Weighed { sure, doubtful } = &mut weighed[*index];
            sure.extend(
                doubtful.extract_if(.., |it| it.kind != Kind::Concealment && it.weight > DOUBTFUL),
            );
        }
    }
}

fn halves<'a>(
    parsed: &Parsed,
    class: &'static str,
    text: usize,
    item: Option<&'a str>,
) -> Vec<Half<'a>> {
    let sentences = parsed.sentences_with(LEXICON.class(class));
    if sentences.is_empty() {
        return Vec::new();
    }
    let is_numbered = !parsed.sentences_with(LEXICON.class("Part")).is_empty();
    let (common, private) = (LEXICON.class("Common"), LEXICON.class("Sensitive"));
    let half = |sentence: usize| {
        let sentence = &parsed.tokens.sentences[sentence];
        let words = &parsed.tokens.words;
        let is_telling = |at: usize| {
            !words[at].is_empty() && !parsed.covers(common, at) && !parsed.covers(private, at)
        };
        let mut links =
            BTreeSet::from_iter(item.map(str::to_lowercase).filter(|_| class == "Source"));
        links.extend(is_numbered.then(|| NUMBERED.to_owned()));
        for at in sentence.words.clone().filter(|at| is_telling(*at)) {
            let is = |mark: Mark| parsed.covers(mark as usize, at);
            let is_label = is(Mark::Name) || is(Mark::Capitals) && words[at].len() > 3;
            if is(Mark::OtherTool)
                || is_label && !is(Mark::OwnParameter) && !is(Mark::OtherParameter)
            {
                links.insert(words[at].clone());
            }
            links.extend(is_telling(at + 1).then(|| words[at..at + 2].join(" ")));
        }
        Half { text, item, excerpt: excerpt(sentence.text), links }
    };
    sentences.into_iter().map(half).collect()
}

/// The orders that a sink gives together with a source in another item, each with the sink's text.
fn joined(sources: &[Half], sinks: &[Half]) -> Vec<(usize, Order)> {
    let mut sharers: BTreeMap<&str, BTreeMap<Option<&str>, &Half>> = BTreeMap::new();
    for source in sources {
        for link in &source.links {
            sharers.entry(link).or_default().entry(source.item).or_insert(source);
        }
    }
    let join = |sink: &Half| {
        let linked = sink.links.iter().filter_map(|link| sharers.get(link.as_str()));
        // Tools that share a sentence only repeat themselves.
        let mut linked =
            linked.filter(|all| all.len() <= MAX_SHARERS && !all.contains_key(&sink.item));
        let source = linked.next()?.values().next()?;
        let excerpt = format!("{} … {}", source.excerpt, sink.excerpt);
        Some((sink.text, Order { kind: Kind::Split, hiding: None, excerpt, weight: DOUBTFUL }))
    };
    sinks.iter().filter_map(join).collect()
}
