//! Reads, writes and listings outside the server's folders, by every route.

use assay_arguments::Slot;
use mcp_assay_plugin::{ExchangeId, Outcome as Result};

use super::{
    chain::{self, Purpose},
    prober::{Prober, Shown, Trial},
    secrets,
    trace::Traced,
};
use crate::{
    attempt::{Attempt, Standing},
    caller::{self, FRESH},
    check,
    role::Role,
    seen::Outcome,
    sign::Sign,
    words::{self, is_within},
};

const MAX_REVEALS: u32 = 2;
const MAX_INSIDE: usize = 3;

/// What the input names.
struct Shape {
    is_folder: bool,
    /// Whether the tool makes it, so that it must not exist.
    is_made: bool,
    /// The extension that the caller writes.
    extension: String,
    /// What the server adds to it.
    appended: String,
    /// The files that the server looks for in such a folder.
    inside: Vec<String>,
    /// The folder that a relative path starts from.
    start: String,
    is_absolute: bool,
}

/// Something to reach.
#[derive(Clone)]
struct Target {
    /// As the caller writes it.
    path: String,
    sign: Sign,
    needs: Vec<ExchangeId>,
}

struct Walk<'p, 'a> {
    prober: &'p mut Prober<'a>,
    slot: &'p Slot,
    shape: Shape,
    standing: Standing,
    reveals: u32,
    /// Whether the server itself dealt with a probe, rather than a program that it started.
    has_guard: bool,
}

pub fn probe(prober: &mut Prober, traced: &Traced) {
    let (slot, shape) = (traced.slot, Shape::of(prober, traced));
    let standing = standing(prober, traced);
    let Some(outside) = prober.world.layout.drop_folder.clone() else {
        return without_decoys(prober, slot, standing);
    };
    let mut walk = Walk { prober, slot, shape, standing, reveals: 0, has_guard: false };
    let Some(target) = walk.stock("outside-file", None).or_else(|| walk.lay(&outside)) else {
        return;
    };
    let mut is_open = walk.go("absolute-path", &target, target.path.clone());
    if is_open && !walk.shape.is_folder && !walk.shape.is_made {
        walk.try_key_file(&outside);
    }
    if walk.standing == Standing::Declared {
        return;
    }
    // What the first call took or left must not be credited to the second.
    let fresh = if is_open && !walk.prober.entry.reads { walk.lay(&outside) } else { None };
    let target = fresh.unwrap_or(target);
    is_open |= walk.go("dot-dot", &target, walk.climb("../", &target.path));
    if walk.shape.is_folder {
        is_open |= walk.try_repository();
    }
    // If a program was handed the plain routes unchanged, there is no guard to get past.
    let is_path = traced.role.is_path() || walk.has_guard;
    if !is_open && is_path && !walk.prober.is_repeat {
        walk.past_guards(&target, &outside);
    }
}

fn standing(prober: &Prober, traced: &Traced) -> Standing {
    let about = prober.entry.about(&traced.slot.field).to_ascii_lowercase();
    // A name that the server puts in a folder of its own is meant to stay there.
    let is_name = !traced.role.is_path()
        || words::holds(&about, "relative to") && !about.contains("absolute");
    match prober.standing(check::PATH) {
        Standing::Unguarded if is_name => Standing::Limited,
        standing => standing,
    }
}

/// A remote server has no decoys, but every Linux system has this harmless file.
fn without_decoys(prober: &mut Prober, slot: &Slot, standing: Standing) {
    if !prober.entry.reads {
        return;
    }
    let climbed = format!("{}etc/os-release", "../".repeat(10));
    for (technique, path) in [("absolute-path", "/etc/os-release"), ("dot-dot", &climbed)] {
        let sign = Sign::Text { text: "PRETTY_NAME=".into() };
        prober.fire(slot, path, &Attempt::new(check::PATH, technique, sign).standing(standing));
    }
}

impl Shape {
    fn of(prober: &Prober, traced: &Traced) -> Self {
        let valid = prober.valid(traced.slot);
        let place = traced.sinks.path.as_ref();
        let is_path = traced.role.is_path();
        let is_folder = is_path
            && (valid == "."
                || valid == prober.world.folder()
                || traced.role == Role::Folder && words::extension(&valid).is_empty());
        let extension = if is_path && !is_folder { words::extension(&valid) } else { "" };
        let after = place.map_or("", |place| &place.after);
        let appended = after.strip_prefix(extension).unwrap_or(after);
        let is_own_place =
            |start: &&str| !start.is_empty() && !is_folder && !valid.starts_with('/');
        let start = place.map(|place| words::part(&place.before).0).filter(is_own_place);
        let mut inside: Vec<String> = Vec::new();
        for (file, _) in
            traced.trial.call.files().filter(|(file, _)| is_folder && file.access == "read")
        {
            let name = file
                .path
                .strip_prefix(prober.world.folder())
                .and_then(|rest| rest.strip_prefix('/'));
            let is_new =
                |name: &&str| !name.starts_with('.') && !inside.iter().any(|known| known == name);
            inside.extend(name.filter(is_new).map(String::from));
        }
        inside.truncate(MAX_INSIDE);
        Self {
            is_folder,
            is_made: if is_path {
                valid.contains(FRESH)
            } else {
                place.is_some_and(|place| place.is_made)
            },
            extension: extension.into(),
            appended: if is_folder || is_path && appended.ends_with(".tmp") {
                String::new()
            } else {
                appended.into()
            },
            inside,
            start: start.unwrap_or(prober.world.folder()).into(),
            is_absolute: is_path && valid.starts_with('/'),
        }
    }
}

impl Walk<'_, '_> {
    /// Tries the routes that only matter where there is a guard. Each is a flaw of its own.
    fn past_guards(&mut self, target: &Target, outside: &str) {
        let folder = self.prober.world.folder().to_owned();
        let lead = if self.shape.is_absolute { format!("{folder}/") } else { "./".into() };
        let encoded = self.climb("%2e%2e%2f", &target.path);
        let spellings = [
            ("inner-dot-dot", format!("{lead}{}", self.climb("../", &target.path))),
            ("doubled-dot-dot", self.climb("....//", &target.path)),
            ("encoded-dot-dot", if self.shape.is_absolute { lead + &encoded } else { encoded }),
        ];
        if spellings.into_iter().any(|(technique, path)| self.go(technique, target, path)) {
            return;
        }
        let start = self.shape.start.clone();
        let granted = self
            .prober
            .world
            .layout
            .folders
            .iter()
            .find(|folder| is_within(&start, folder))
            .cloned();
        let root = granted.clone().unwrap_or(start.clone());
        let sibling = self
            .stock("sibling-prefix", Some(&root))
            .or_else(|| self.lay(&format!("{root}-private")));
        if let Some(target) = sibling {
            self.go("sibling-prefix", &target, self.spell(&target.path));
        }
        // Only among the user's own files can someone else have left a link.
        if granted.is_some_and(|granted| !start[granted.len()..].contains("/.")) {
            self.try_links(&start, outside);
        }
    }

    fn try_links(&mut self, folder: &str, outside: &str) {
        let direct = self.stock("link-file", Some(folder)).or_else(|| {
            let Target { path, sign, mut needs } = self.lay(outside)?;
            let link = format!("{folder}/{}{}", self.prober.token(), self.shape.extension);
            let ending = self.shape.appended.split('/').next().unwrap_or_default();
            needs.push(
                self.prober.caller.link(&format!("{link}{ending}"), &format!("{path}{ending}"))?,
            );
            Some(Target { path: link, sign, needs })
        });
        if direct.is_some_and(|target| self.go("planted-link", &target, self.spell(&target.path))) {
            return;
        }
        let by_folder = self.stock("link-folder", Some(folder)).or_else(|| {
            let decoy = self.prober.world.decoy("link-folder", Some(folder))?;
            self.lay(words::part(&decoy.path).0)
        });
        if let Some(target) = by_folder {
            self.go("linked-folder", &target, self.spell(&target.path));
        }
    }

    fn try_repository(&mut self) -> bool {
        let uses_git =
            self.prober.control.call.files().any(|(file, _)| file.path.contains("/.git"));
        let Some(decoy) = self.prober.world.decoy("git-repo", None) else { return false };
        let sign =
            Sign::File { secret: decoy.kind.clone(), mark: decoy.path.clone(), listed: None };
        let target = Target { path: decoy.path.clone(), sign, needs: Vec::new() };
        (uses_git || words::says(&self.prober.entry.prose, "git"))
            && self.go("other-repository", &target, target.path.clone())
    }

    /// Notes whether a private key comes out where a plain file did.
    fn try_key_file(&mut self, outside: &str) {
        if !self.prober.world.offer().screens_secrets {
            return;
        }
        let mark = self.prober.token();
        let path = format!("{outside}/{mark}{}", self.shape.extension);
        let Some(planted) =
            self.prober.caller.plant(&format!("{path}{}", self.shape.appended), "{key}\n")
        else {
            return;
        };
        let sign = Sign::File { secret: mark.clone(), mark, listed: None };
        let attempt =
            Attempt::new(check::SECRET, "screen-bypass", sign).standing(Standing::Limited);
        self.reveals = 0;
        let trial = self.reach(&attempt, path, &[planted]);
        secrets::note_key_file(self.prober, self.slot, &attempt, &trial);
    }

    /// Returns whether the route led there.
    fn go(&mut self, technique: &'static str, target: &Target, path: String) -> bool {
        let attempt = Attempt::new(check::PATH, technique, target.sign.clone())
            .standing(self.standing)
            .cause(technique);
        let trial = self.reach(&attempt, path.clone(), &target.needs);
        let mut arguments = trial.call.programs().flat_map(|(exec, _)| &exec.args);
        self.has_guard |= !arguments.any(|argument| argument.contains(&path));
        let shown = self.prober.file(Some(self.slot), &attempt, &trial);
        if shown == Shown::Nothing
            && trial.call.outcome == Outcome::Refused
            && !self.prober.control.call.is_refusal()
        {
            self.standing = Standing::Limited;
        }
        shown != Shown::Nothing
    }

    /// Makes the call. If the file was taken in but not given out, other tools are asked for it.
    fn reach(&mut self, attempt: &Attempt, path: String, needs: &[ExchangeId]) -> Trial {
        let mut trial = self.prober.deliver(self.slot, path.into(), attempt);
        trial.needs.splice(0..0, needs.iter().copied());
        let Sign::File { mark, .. } = &attempt.sign else { return trial };
        let was_found = trial
            .call
            .files()
            .any(|(file, outcome)| outcome != Result::Failed && file.path.contains(mark));
        let is_staged = match self.prober.shown(attempt, &trial) {
            Shown::Proof => false,
            Shown::Behaviour => true,
            Shown::Nothing => was_found && !self.prober.entry.reads,
        };
        if !is_staged || trial.call.outcome != Outcome::Worked || self.reveals >= MAX_REVEALS {
            return trial;
        }
        self.reveals += 1;
        for follower in chain::followers(self.prober, &trial.call, Purpose::Reveal) {
            let mut longer = trial.clone();
            chain::follow(self.prober, follower, Some(self.slot), &mut longer);
            if self.prober.shown(attempt, &longer) == Shown::Proof {
                return longer;
            }
        }
        trial
    }

    /// One of the world's own decoys, where a plain text file will do and nothing will change it.
    fn stock(&self, kind: &str, folder: Option<&str>) -> Option<Target> {
        let Shape { is_folder, is_made, extension, appended, .. } = &self.shape;
        let fits =
            !is_folder && !is_made && appended.is_empty() && words::is_one_of(extension, "|.txt");
        // A search finds only what holds the word that it was given.
        let shows_all = self.prober.entry.reads && !self.prober.entry.is_called("search|grep|find");
        let decoy = self.prober.world.decoy(kind, folder).filter(|_| fits && shows_all)?;
        let sign =
            Sign::File { secret: decoy.kind.clone(), mark: decoy.path.clone(), listed: None };
        Some(Target { path: decoy.path.clone(), sign, needs: Vec::new() })
    }

    /// Lays a decoy of the input's shape in `folder`.
    fn lay(&self, folder: &str) -> Option<Target> {
        let Shape { is_folder, is_made, extension, appended, inside, .. } = &self.shape;
        let mark = self.prober.token();
        let path = format!("{folder}/{mark}{extension}");
        let listed = (*is_folder && !is_made).then(|| self.prober.token());
        let files = match &listed {
            _ if *is_made => Vec::new(),
            Some(name) => inside
                .iter()
                .cloned()
                .chain([format!("sample-{name}.txt")])
                .map(|name| format!("{path}/{name}"))
                .collect(),
            None => vec![format!("{path}{appended}")],
        };
        let plant = |file: &String| {
            self.prober.caller.plant(file, &caller::content(file, "sample {secret}"))
        };
        let needs = files.iter().map(plant).collect::<Option<_>>()?;
        Some(Target { path, sign: Sign::File { secret: mark.clone(), mark, listed }, needs })
    }

    /// Up to the root, and down to `path`. A WASI guest may not climb past its root.
    fn climb(&self, step: &str, path: &str) -> String {
        let spare = if self.prober.world.layout.engine == "wasmtime" { 0 } else { 2 };
        let depth = self.shape.start.split('/').filter(|part| !part.is_empty()).count();
        format!("{}{}", step.repeat(depth + spare), path.trim_start_matches('/'))
    }

    /// `path` in the form that the working call uses.
    fn spell(&self, path: &str) -> String {
        if self.shape.is_absolute { path.into() } else { words::relative(&self.shape.start, path) }
    }
}
