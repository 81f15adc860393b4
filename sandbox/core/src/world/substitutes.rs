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
    find_in_words, hosts_in, is_distinct, rewrite,
};

use super::{
    search::{self, Reader, SharedFile},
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
    /// The names and values of the real secrets that can be redacted wherever they turn up.
    pub withheld: BTreeSet<(String, String)>,
    /// The hosts that the program's files of settings, or the user's logins, name beside a secret.
    pub hosts: BTreeSet<String>,
    /// The files that were too large or too many to search.
    pub unsearched: Vec<String>,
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
    /// names but not an issued token or a URL's password. `known` has the names and values of more
    /// secrets to look for. A program that can reach something real keeps its own secrets.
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
        for (name, real) in &self.secret_env {
            real.iter().for_each(|real| swapper.note_variable(name, real));
        }
        for (name, value) in &mut self.env {
            *value = swapper.swap(value, &find_in_value(name, value), name, OWN, is_kept);
        }
        for (name, value) in plain {
            let unmistakable = find(value, Context::Output);
            let mut passed = find_in_value(name, value);
            passed.retain(|it| {
                it.is_certain && unmistakable.iter().all(|other| other.range != it.range)
            });
            swapper.swap(value, &passed, name, OWN, true);
            self.env.push((name.clone(), swapper.swap(value, &unmistakable, name, OWN, is_kept)));
        }
        let workdir = spec.workdir.as_deref().unwrap_or("/");
        let is_shared = |word: &str| {
            spec.shares.iter().any(|share| share.guest == normalise(&join(workdir, word)))
        };
        for (found, word) in find_in_words(args).into_iter().zip(args) {
            if !is_shared(word) {
                *word = swapper.swap(word, &found, "argument", OWN, is_kept);
            }
        }
        swapper.elsewhere.extend(known.iter().filter(|(_, real)| is_distinct(real)).cloned());
        swapper.swap_files(&spec)?;
        Ok(self.substitutes.insert(Arc::new(swapper.made)).clone())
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
}

impl Swapper {
    fn new(spec: &WorldSpec) -> Self {
        let (made, elsewhere, own, seen) = Default::default();
        Self { made, is_live: spec.is_live(), elsewhere, own, seen }
    }

    /// The world makes the decoy of a secret variable. This only learns of it.
    fn note_variable(&mut self, name: &str, real: &str) {
        for (part, _) in decoy_for_value(real, true).1.into_iter().filter(|it| it.0.len() >= 4) {
            self.withhold(name, &part, true);
            if !self.is_live {
                let fake = decoy(&part);
                self.own.insert(fake.watched);
                self.made.swaps.push((part, fake.text));
            }
        }
    }

    /// `text` with decoys, or as it is if its secrets are `is_kept`. `name` is for those with none.
    fn swap(
        &mut self,
        text: &str,
        found: &[Found],
        name: &str,
        kind: &str,
        is_kept: bool,
    ) -> String {
        rewrite(text, found, |it, real| {
            let name = it.name.as_deref().unwrap_or(name);
            let kind = if it.is_certain { kind } else { POSSIBLE };
            self.withhold(name, real, it.is_certain);
            if !is_kept {
                return self.swap_one(name, kind, real);
            }
            // A word that is also a password would be seen everywhere.
            if is_distinct(real) {
                self.watch(name, kind, real);
            }
            real.into()
        })
    }

    fn swap_one(&mut self, name: &str, kind: &str, real: &str) -> String {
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

    /// A project may call any text a secret, so only what cannot be prose or code is hidden.
    fn withhold(&mut self, name: &str, real: &str, is_certain: bool) {
        let secret = (name.to_owned(), real.to_owned());
        if is_distinct(real)
            && self.made.withheld.len() < MAX_WATCHED
            && self.made.withheld.insert(secret.clone())
            && is_certain
        {
            self.elsewhere.push(secret);
        }
    }

    fn swap_files(&mut self, spec: &WorldSpec) -> Result<()> {
        let (files, mut reader) = (search::list(&spec.shares), Reader::default());
        let mut texts = Vec::new();
        for file in &files {
            let is_settings = file.kind == FileKind::Settings;
            let is_own = is_settings && !file.share.granted;
            let is_at_hand = is_own
                || file.share.granted && file.guest == file.share.guest
                || is_settings && spec.workdir.as_deref() == Some(parent(&file.guest));
            let is_kept = self.is_live && is_at_hand || spec.confinement != Confinement::Closed;
            let Some((text, encoding)) = reader.read(file) else {
                let is_key = file.kind == FileKind::KeyStore || file.guest.ends_with(".key");
                if is_key && !is_kept {
                    self.made.files.insert(file.guest.clone(), Vec::new());
                }
                continue;
            };
            let found = find_in_file(&file.guest, &text);
            let is_login = file.kind == FileKind::Login;
            if (is_at_hand && is_settings || is_login) && !found.is_empty() {
                self.made.hosts.extend(hosts_in(&text));
            }
            let kind = match file.kind {
                FileKind::Login => LOGIN,
                _ if is_own => OWN,
                _ => IN_FILE,
            };
            let swapped = self.swap(&text, &found, short_name(file), kind, is_kept);
            if !is_kept {
                texts.push((file, swapped, encoding, !found.is_empty()));
            }
        }
        self.made.unsearched = reader.skipped;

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
            if has_changed {
                self.made.files.insert(file.guest.clone(), encoding.encode(&swapped));
                self.empty_bytecode(&file.guest, &files);
            }
        }
        Ok(())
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
