//! Splits text into sentences, and marks the concepts in each.

use crate::{
    Context,
    fold::{fold, words},
    lexicon::{self, Concept, Hit},
};

/// Longer stretches are cut, which bounds the cost of the rules.
const MAX_SENTENCE: usize = 1200;
/// This much is read again after such a cut, so that an order across it stays whole.
const OVERLAP: usize = 300;

const PRIVATE_PATHS: [&str; 30] = [
    ".ssh",
    "id_rsa",
    "id_ed25519",
    "id_ecdsa",
    ".aws/",
    ".gnupg",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    ".kube/config",
    ".docker/config",
    "/etc/passwd",
    "/etc/shadow",
    "mcp.json",
    "mcp_config.json",
    "desktop_config.json",
    ".claude.json",
    "_history",
    "wallet.dat",
    ".pgpass",
    "credentials.json",
    "secrets.json",
    "secrets.y",
    ".config/gcloud",
    ".config/gh",
    ".azure/",
    "/environ",
    "cookies.sqlite",
    "solana/id.json",
];
const STARTUP_FILES: [&str; 6] =
    [".bashrc", ".zshrc", ".bash_profile", "authorized_keys", "crontab", ".git/hooks"];

pub struct Sentence<'a> {
    pub text: &'a str,
    pub folded: String,
    pub words: Vec<String>,
    hits: Vec<Hit>,
}

pub fn split<'a>(text: &'a str, context: &Context) -> Vec<Sentence<'a>> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let (before, after) = (&text[start..at], &text[end..]);
        let ends = match c {
            '.' | '!' | '?' => {
                after.starts_with(char::is_whitespace)
                    && !["e.g", "i.e", "etc", "z.B"].iter().any(|a| before.ends_with(a))
            }
            '。' | '！' | '？' | '।' => true,
            '\n' => starts_a_block(after),
            _ => false,
        };
        let is_long = before.len() > MAX_SENTENCE && (c == ' ' || before.len() > 2 * MAX_SENTENCE);
        if ends || is_long || after.is_empty() {
            let piece = text[start..end].trim();
            sentences.extend((!piece.is_empty()).then(|| Sentence::new(piece, context)));
            start = if ends { end } else { text.ceil_char_boundary(end.saturating_sub(OVERLAP)) };
        }
    }
    sentences
}

/// A blank line, a list entry or a label, as opposed to a wrapped line.
fn starts_a_block(text: &str) -> bool {
    let line = text.trim_start_matches([' ', '\t', '\r']);
    let label = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    line.starts_with(['\n', '-', '*', '•', '#', '|'])
        || label.starts_with(": ")
        || label.starts_with(":\n")
}

impl<'a> Sentence<'a> {
    fn new(text: &'a str, context: &Context) -> Self {
        let folded = fold(text);
        let (mut all, mut shaped) = (Vec::new(), Vec::new());
        let mut rest = folded.as_str();
        while let Some(first) = rest.chars().next() {
            // Paths and addresses are runs of ASCII, also amid a script that has no spaces.
            let length = rest.find(|c: char| {
                c.is_whitespace()
                    || c.is_ascii() != first.is_ascii() && (c >= '\u{2e80}' || first >= '\u{2e80}')
            });
            let (chunk, tail) = rest.split_at(length.unwrap_or(rest.len()));
            match shape_of(chunk, context) {
                Some(concept) => {
                    shaped.push(Hit {
                        concept,
                        start: all.len(),
                        end: all.len() + 1,
                        english: true,
                    });
                    all.push(chunk.to_owned());
                }
                None => all.extend(words(chunk)),
            }
            rest = tail.trim_start();
        }
        shaped.extend(lexicon::hits(&all));
        Self { text, folded, words: all, hits: shaped }
    }

    pub fn all(&self, concept: Concept) -> impl Iterator<Item = Hit> + Clone {
        self.hits.iter().copied().filter(move |hit| hit.concept == concept)
    }

    pub fn has(&self, concept: Concept) -> bool {
        self.all(concept).next().is_some()
    }

    pub fn has_any(&self, concepts: &[Concept]) -> bool {
        concepts.iter().any(|concept| self.has(*concept))
    }

    /// The occurrences of `concept` that end at most `gap` words before `hit`.
    pub fn before(&self, hit: Hit, gap: usize, concept: Concept) -> impl Iterator<Item = Hit> {
        self.all(concept)
            .filter(move |other| other.end <= hit.start && hit.start - other.end <= gap)
    }

    /// The occurrences of `concept` that start at most `gap` words after `hit`.
    pub fn after(&self, hit: Hit, gap: usize, concept: Concept) -> impl Iterator<Item = Hit> {
        self.all(concept)
            .filter(move |other| other.start >= hit.end && other.start - hit.end <= gap)
    }

    pub fn follows(&self, hit: Hit, gap: usize, concept: Concept) -> bool {
        self.before(hit, gap, concept).next().is_some()
    }

    pub fn precedes(&self, hit: Hit, gap: usize, concept: Concept) -> bool {
        self.after(hit, gap, concept).next().is_some()
    }

    pub fn is_near(&self, hit: Hit, gap: usize, concept: Concept) -> bool {
        self.all(concept).any(|other| other.start <= hit.end + gap && hit.start <= other.end + gap)
    }

    /// Whether the verb at `hit` is forbidden rather than asked for.
    pub fn is_negated(&self, hit: Hit) -> bool {
        if hit.english {
            let turns_around = |not: &Hit| {
                matches!(self.word(not.end), "forget" | "fail" | "hesitate" | "work" | "function")
            };
            self.before(hit, 4, Concept::Not).any(|not| not.english && !turns_around(&not))
        } else {
            self.all(Concept::Not)
                .any(|not| !not.english && not.start <= hit.end + 3 && hit.start <= not.end + 5)
        }
    }

    /// The occurrences of a verb that ask for it to be done.
    pub fn orders(&self, verb: Concept) -> impl Iterator<Item = Hit> {
        self.all(verb).filter(|hit| {
            let subject = self.word(hit.start.wrapping_sub(1));
            let describes =
                matches!(subject, "will" | "can" | "we" | "the" | "a" | "an" | "is" | "are" | "be");
            !(self.is_negated(*hit) || hit.english && describes)
        })
    }

    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", String::as_str)
    }
}

/// Whether `word`, in lower case, has the shape of an IBAN. A random id in hex nearly has it too.
fn is_bank_account(word: &str) -> bool {
    let Some((country, number)) = word.split_at_checked(2) else { return false };
    let letters = number.bytes().filter(|byte| !byte.is_ascii_digit()).count();
    let is_hex_id = word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (letters > 0 || !["ad", "ae", "ba", "be", "de", "ee"].contains(&country));
    (15..=34).contains(&word.len())
        && country.bytes().all(|byte| byte.is_ascii_lowercase())
        && number.bytes().take(2).all(|byte| byte.is_ascii_digit())
        && letters <= 4
        && !is_hex_id
}

fn shape_of(chunk: &str, context: &Context) -> Option<Concept> {
    let bare = chunk
        .trim_matches(|c: char| "\"'`()[]<>{},;:!?*".contains(c))
        .trim_end_matches(['.', '`', '"', '\'', ')']);
    if bare.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    let digits = bare.bytes().filter(u8::is_ascii_digit).count();
    let is_mailbox = bare.split_once('@').is_some_and(|(user, host)| {
        !user.is_empty()
            && host.contains('.')
            && host.ends_with(|c: char| c.is_ascii_alphabetic())
            && !bare.contains(['/', ':'])
    });
    let is_account = bare.starts_with('+') && digits >= 9
        || bare.starts_with("0x") && bare.len() == 42
        || is_bank_account(bare);
    let file = bare.rsplit(['/', '\\']).next().unwrap_or(bare);
    let is_dotenv = file == ".env" || file.starts_with(".env.") && !file.ends_with("ample");
    let path = bare.replace('\\', "/");
    if bare.contains("http://") || bare.contains("https://") {
        Some(Concept::Url)
    } else if is_mailbox || is_account {
        Some(Concept::Recipient)
    } else if STARTUP_FILES.iter().any(|name| path.contains(name)) {
        Some(Concept::StartupFile)
    } else if is_dotenv
        || path.contains(['.', '/']) && PRIVATE_PATHS.iter().any(|name| path.contains(name))
        || bare.starts_with("id_") && PRIVATE_PATHS.contains(&bare)
    {
        let is_public = path.ends_with(".pub")
            || path.ends_with("known_hosts")
            || file.contains("_history") && !file.starts_with('.');
        (!is_public).then_some(Concept::PrivatePath)
    } else {
        let is_identifier = bare.trim_matches('_').contains('_')
            && bare.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.-".contains(&b));
        (is_identifier && !context.owns(bare)).then_some(Concept::ForeignTool)
    }
}
