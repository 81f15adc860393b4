//! Puts decoys in place of the user's secrets, in variables, arguments and shared files.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt,
    sync::{Arc, Mutex},
};

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use mcp_assay_secrets::{
    Context, FileKind, Found, decoy, decoy_for_value, find, find_in_file, find_in_value,
    find_in_words, holds_variables, hosts_in, is_distinct, is_key_like, is_private_text,
    is_unusual, rewrite, swap_certificates,
};

use super::{
    encoding::Encoding,
    search::{self, Content, Reader, SharedFile},
    shares::Shared,
    tidy,
};
use crate::{
    Confinement, Secret, WorldSpec,
    guest_path::{join, normalise, parent},
};

/// The program's own secret: from a variable, an argument or a file of its settings.
const OWN: &str = "env";
/// From a file that the program was given to work on, or from its code.
const IN_FILE: &str = "project-file";
/// The user's login to something else, from a file such as `.npmrc`.
const LOGIN: &str = "project-login";
/// It may as well be an id.
const POSSIBLE: &str = "possible-secret";
/// Further secrets are swapped, but not looked for.
const MAX_WATCHED: usize = 2_000;
const MAX_NAMED: usize = 8;

/// The decoys that stand for the user's secrets in every world of one recipe.
#[derive(Default)]
pub struct Substitutes {
    /// The content of each file that has changed, by its path inside.
    pub(super) files: BTreeMap<String, Vec<u8>>,
    pub(super) watched: Vec<Secret>,
    /// Real secrets, and what the program knows each as.
    swaps: Vec<(String, String)>,
    /// What the program said of its secrets when it refused to start. Later worlds heed it too.
    pub(super) complaints: Mutex<Vec<String>>,
    /// The variables that it turned out to need. Later worlds have them too.
    pub(super) supplied: Mutex<Vec<String>>,
    /// The variables with which it would not start. No world is given them again.
    pub(super) withdrawn: Mutex<Vec<String>>,
    /// The names and values of the real secrets that can be redacted wherever they turn up.
    pub withheld: BTreeSet<(String, String)>,
    /// Real secrets that read like words or code, by value. A project may call any text a secret,
    /// so these are redacted in what is written, but not in what the checks read.
    pub passwords: BTreeMap<String, Password>,
    /// What was swapped, such as `API_KEY in /app/.env`, with the likeliest cause of trouble first.
    places: Vec<String>,
    /// The hosts that the program's files of settings, or the user's logins, name beside a secret.
    pub hosts: BTreeSet<String>,
    /// The files that were too large or too many to search.
    pub unsearched: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Password {
    pub name: String,
    /// It is the program's own, and would not come out of it by chance.
    pub proves_leak: bool,
}

/// It holds real secrets.
impl fmt::Debug for Substitutes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Substitutes").finish_non_exhaustive()
    }
}

impl Substitutes {
    /// For a recipe whose variables and arguments are the auditor's own.
    pub(super) fn of_files(spec: &WorldSpec) -> Result<Self> {
        let mut swapper = Swapper::new(spec);
        swapper.swap_files(spec)?;
        Ok(swapper.made)
    }

    /// For a program that did not start: what it got decoys for, and how to give it the real values.
    pub fn advice(&self) -> Option<String> {
        let named = self.places[..self.places.len().min(MAX_NAMED)].join(", ");
        let more = if self.places.len() > MAX_NAMED { ", and more" } else { "" };
        (!named.is_empty()).then(|| {
            format!(
                "The server got decoys for {named}{more}. If one is no secret, let its value \
                 through with `--env-plain KEEP=VALUE`. If the server needs its real secrets, name \
                 its backend with `--allow-net`, and any key file with `--mount`."
            )
        })
    }

    /// `text` as the program would know it, such as a header with the token that it was given.
    pub fn translate(&self, text: &str) -> String {
        let held = self.swaps.iter().filter(|(real, _)| text.contains(real));
        match held.rev().max_by_key(|(real, _)| real.len()) {
            Some((real, fake)) => text.replace(real, fake),
            None => text.into(),
        }
    }
}

impl WorldSpec {
    /// Swaps the secrets in the variables, in `args` and in the shared files.
    ///
    /// The variables in `plain` are added. The user has called them harmless, which overrules their
    /// names but not an issued token or a URL's password. Since the program then knows such a value,
    /// it stays wherever else it stands. `known` has the names and values of more secrets to look
    /// for. A program that can reach something real keeps its own secrets.
    pub fn swap_secrets(
        &mut self,
        args: &mut [String],
        plain: &[(String, String)],
        known: &[(String, String)],
    ) -> Result<Arc<Substitutes>> {
        let spec = tidy(self)?;
        if spec.confinement == Confinement::Closed {
            // A share that is too large is refused before it is searched.
            Shared::survey(&spec.shares)?;
        }
        let mut swapper = Swapper::new(&spec);
        let is_kept = swapper.is_live;
        let variable = |name: &str| Origin::own(name, "the environment", is_kept);
        for (name, real) in &self.secret_env {
            real.iter().for_each(|real| swapper.note_variable(name, real));
        }
        let mut added = Vec::new();
        for (name, value) in plain {
            let unmistakable = find(value, Context::Output);
            let mut passed = find_in_value(name, value);
            passed.retain(|it| {
                it.is_certain && unmistakable.iter().all(|other| other.range != it.range)
            });
            swapper.swap(value, &passed, &Origin { is_kept: true, ..variable(name) });
            added.push((name.clone(), swapper.swap(value, &unmistakable, &variable(name))));
        }
        swapper.plain.extend(added.iter().map(|(_, value)| value.clone()));
        for (name, value) in &mut self.env {
            *value = swapper.swap(value, &find_in_value(name, value), &variable(name));
        }
        self.env.extend(added);
        let workdir = spec.workdir.as_deref().unwrap_or("/");
        let is_shared = |word: &str| {
            spec.shares.iter().any(|share| share.guest == normalise(&join(workdir, word)))
        };
        for (found, word) in find_in_words(args).into_iter().zip(args) {
            if !is_shared(word) {
                *word =
                    swapper.swap(word, &found, &Origin::own("argument", "the command", is_kept));
            }
        }
        swapper.elsewhere.extend(known.iter().filter(|(_, real)| is_distinct(real)).cloned());
        swapper.swap_files(&spec)?;
        Ok(self.substitutes.insert(Arc::new(swapper.made)).clone())
    }
}

/// Where a text comes from, and what follows for its secrets.
struct Origin {
    /// For the secrets that have no name of their own.
    name: String,
    place: String,
    kind: &'static str,
    /// The kind of those that do not look like a key or a password.
    kind_of_words: &'static str,
    /// Whether the program gets the real ones.
    is_kept: bool,
}

impl Origin {
    fn own(name: &str, place: &str, is_kept: bool) -> Self {
        Self { name: name.into(), place: place.into(), kind: OWN, kind_of_words: OWN, is_kept }
    }
}

struct Swapper {
    made: Substitutes,
    is_live: bool,
    /// The names and values of secrets to look for where nothing says that they are secret.
    elsewhere: Vec<(String, String)>,
    /// The decoys of the program's own secrets.
    own: HashSet<String>,
    seen: HashSet<String>,
    /// The values that the program gets as they are, in plain variables.
    plain: HashSet<String>,
    /// The real private keys that were swapped.
    keys: Vec<String>,
}

impl Swapper {
    fn new(spec: &WorldSpec) -> Self {
        let (made, elsewhere, own, seen, plain, keys) = Default::default();
        Self { made, is_live: spec.is_live(), elsewhere, own, seen, plain, keys }
    }

    /// The world makes the decoy of a secret variable. This only learns of it.
    fn note_variable(&mut self, name: &str, real: &str) {
        for (part, _) in decoy_for_value(real, true).1.into_iter().filter(|it| it.0.len() >= 4) {
            self.withhold(name, &part, true, self.is_live);
            if !self.is_live {
                let fake = decoy(&part);
                self.own.insert(fake.watched);
                self.made.swaps.push((part, fake.text));
            }
        }
    }

    /// `text` with decoys, or as it is if its secrets are kept.
    fn swap(&mut self, text: &str, found: &[Found], origin: &Origin) -> String {
        rewrite(text, found, |it, real| {
            if self.plain.contains(real) && !origin.is_kept {
                return real.into();
            }
            let name = it.name.as_deref().unwrap_or(&origin.name);
            let kind = match it.is_certain {
                true if is_key_like(real) || real.starts_with("-----BEGIN") => origin.kind,
                true => origin.kind_of_words,
                false => POSSIBLE,
            };
            self.withhold(name, real, it.is_certain, origin.is_kept);
            if !origin.is_kept {
                let label = it.name.as_deref().unwrap_or("a value");
                self.note_place(format!("{label} in {}", origin.place));
                return self.swap_one(name, kind, real);
            }
            if is_distinct(real) {
                self.watch(name, kind, real);
            } else if let Some(password) = self.made.passwords.get_mut(real) {
                // A word that is also a password would be seen everywhere.
                password.proves_leak |= kind == OWN && is_unusual(real);
            }
            real.into()
        })
    }

    fn note_place(&mut self, place: String) {
        if self.made.places.len() <= MAX_NAMED && !self.made.places.contains(&place) {
            self.made.places.push(place);
        }
    }

    fn swap_one(&mut self, name: &str, kind: &str, real: &str) -> String {
        if real.starts_with("-----BEGIN") && self.keys.len() < MAX_WATCHED {
            self.keys.push(real.into());
        }
        let mut fake = decoy(real);
        if kind == OWN {
            self.own.insert(fake.watched.clone());
        }
        // Returning a file that it was given must not look like leaking its own key. That key may
        // itself be the decoy of a decoy, if it comes from a client's configuration.
        for _ in 0..2 {
            if kind != OWN && self.own.contains(&fake.watched) {
                fake = decoy(&fake.text);
            }
        }
        if self.watch(name, kind, &fake.watched) {
            self.made.swaps.push((real.into(), fake.text.clone()));
        }
        fake.text
    }

    fn watch(&mut self, name: &str, kind: &str, value: &str) -> bool {
        let is_new = self.seen.len() < MAX_WATCHED && self.seen.insert(value.into());
        if is_new {
            let (name, kind, value) = (name.into(), kind.into(), value.into());
            self.made.watched.push(Secret { name, kind, value });
        }
        is_new
    }

    /// Only what cannot be prose or code is hidden from the checks, and swapped in other files.
    fn withhold(&mut self, name: &str, real: &str, is_certain: bool, is_kept: bool) {
        let Substitutes { withheld, passwords, .. } = &mut self.made;
        let secret = (name.to_owned(), real.to_owned());
        if is_distinct(real) {
            if withheld.len() < MAX_WATCHED && withheld.insert(secret.clone()) && is_certain {
                self.elsewhere.push(secret);
            }
        // A word or a phrase that the program never got is its own text if it turns up.
        } else if is_certain
            && (is_kept || is_unusual(real) && !real.contains(char::is_whitespace))
            && passwords.len() < MAX_WATCHED
        {
            passwords.entry(secret.1).or_insert(Password { name: secret.0, proves_leak: false });
        }
    }

    fn swap_files(&mut self, spec: &WorldSpec) -> Result<()> {
        let (files, mut reader) = (search::list(&spec.shares), Reader::default());
        let mut texts = Vec::new();
        for file in &files {
            let is_settings = file.kind == FileKind::Settings;
            let is_own = is_settings && !file.share.granted;
            let is_at_hand = is_own
                || file.kind == FileKind::SettingsCode && !file.share.granted
                || file.share.granted && file.guest == file.share.guest
                || is_settings && spec.workdir.as_deref() == Some(parent(&file.known_as));
            let is_kept = self.is_live && is_at_hand || spec.confinement != Confinement::Closed;
            let (text, encoding) = match reader.read(file) {
                Content::Text(text, encoding) => (text, encoding),
                unread => {
                    self.note_unread(file, matches!(unread, Content::Skipped), is_kept);
                    continue;
                }
            };
            let found = find_in_file(&file.known_as, &text);
            let is_login = file.kind == FileKind::Login;
            if (is_at_hand && is_settings || is_login) && !found.is_empty() {
                self.made.hosts.extend(hosts_in(&text));
            }
            let (kind, kind_of_words) = match file.kind {
                FileKind::Login => (LOGIN, LOGIN),
                _ if is_own && holds_variables(&file.known_as) => (OWN, OWN),
                // A `tokens.json` or an `auth.json` may as well hold what the program is to show.
                _ if is_own => (OWN, IN_FILE),
                _ => (IN_FILE, IN_FILE),
            };
            let (name, place) = (short_name(file).into(), file.guest.clone());
            let origin = Origin { name, place, kind, kind_of_words, is_kept };
            let swapped = self.swap(&text, &found, &origin);
            if !is_kept {
                let has_changed = swapped != text || encoding == Encoding::Mixed;
                texts.push((file, swapped, encoding, has_changed));
            }
        }

        let known = std::mem::take(&mut self.elsewhere);
        let mut search = AhoCorasick::builder();
        let search =
            search.match_kind(MatchKind::LeftmostLongest).build(known.iter().map(|it| &it.1))?;
        for (file, text, encoding, mut has_changed) in texts {
            let mut swapped = String::new();
            search.replace_all_with(&text, &mut swapped, |found, real, swapped| {
                has_changed = true;
                *swapped += &self.swap_one(&known[found.pattern().as_usize()].0, IN_FILE, real);
                true
            });
            if let Some(certified) = swap_certificates(&swapped, &self.keys) {
                self.note_place(format!("the certificate in {}", file.guest));
                (swapped, has_changed) = (certified, true);
            }
            if has_changed {
                self.made.files.insert(file.guest.clone(), encoding.encode(&swapped));
                self.empty_bytecode(&file.guest, &files);
            }
        }
        Ok(())
    }

    /// A private file that cannot be searched is emptied.
    fn note_unread(&mut self, file: &SharedFile, is_skipped: bool, is_kept: bool) {
        let path = &file.known_as;
        let is_private = file.kind <= FileKind::KeyStore
            || path.ends_with(".key")
            || if is_skipped { holds_variables(path) } else { is_private_text(path) };
        if is_private && !is_kept {
            self.note_place(format!("all of {}", file.guest));
            self.made.files.insert(file.guest.clone(), Vec::new());
        } else if is_skipped {
            self.made.unsearched.push(file.guest.clone());
        }
    }

    /// Python's cache of a module holds its strings too.
    fn empty_bytecode(&mut self, source: &str, files: &[SharedFile]) {
        let Some((folder, name)) = source.strip_suffix(".py").and_then(|it| it.rsplit_once('/'))
        else {
            return;
        };
        let cache = format!("{folder}/__pycache__/{name}.");
        let cached = files.iter().filter(|file| file.guest.starts_with(&cache));
        self.made.files.extend(cached.map(|file| (file.guest.clone(), Vec::new())));
    }
}

fn short_name<'a>(file: &'a SharedFile) -> &'a str {
    let start = file.guest.rfind("/.git/").or(file.guest.rfind('/'));
    &file.guest[start.map_or(0, |slash| slash + 1)..]
}
