//! The ways to write a path that leads out of a folder, from the plainest on.

use mcp_assay_kit::{
    Attempt, Input, Oracle, Prober, Reach, SetupStep, Shown, Trace, Trial,
    files::{self, PathShape},
    samples,
    words::{self, is_within},
};

use super::{hidden, remote};

/// How often other tools are asked for a file that one input took in.
const MAX_REVEALS: u32 = 2;
/// Formats that a tool opens by their structure, so that it can show no other kind of file.
const DOCUMENTS: &str = ".docx|.xlsx|.xlsm|.pptx|.pdf|.odt|.ods|.epub";

/// Something to reach.
#[derive(Clone)]
struct Target {
    /// As the caller writes it.
    path: String,
    oracle: Oracle,
    setup: Vec<SetupStep>,
}

/// The routes tried for one input, and what they have shown so far.
struct Routes<'a> {
    prober: &'a Prober<'a>,
    input: &'a Input,
    shape: PathShape,
    /// Becomes `Limited` once a route is refused.
    reach: Reach,
    reveals: u32,
    /// Whether the server itself dealt with a probe, rather than a program that it started.
    has_guard: bool,
    last: Option<Trial>,
}

pub fn try_all(prober: &Prober, trace: &Trace, reach: Reach) {
    let (input, is_path, shape) = (trace.input, trace.role.is_path(), PathShape::of(prober, trace));
    let Some(outside) = &prober.audit.layout.drop_folder else {
        return remote::without_decoys(prober, input, reach);
    };
    let mut routes =
        Routes { prober, input, shape, reach, reveals: 0, has_guard: false, last: None };
    if routes.opens_any_document() {
        return;
    }
    let Some(mut target) = routes.decoy("outside-file", None).or_else(|| routes.plant(outside))
    else {
        return;
    };
    let mut is_open = routes.try_route("absolute-path", &target, target.path.clone());
    if let Some(refitted) = routes.refit(is_open, &target, outside) {
        target = refitted;
        is_open = routes.try_route("absolute-path", &target, target.path.clone());
    }
    if routes.reach == Reach::Declared {
        return;
    }
    // What the first call took or left must not be credited to the second.
    let fresh = if is_open && !prober.tool.reads { routes.plant(outside) } else { None };
    target = fresh.unwrap_or(target);
    is_open |= routes.try_route("dot-dot", &target, routes.climb("../", &target.path));
    if let Some(refitted) = routes.refit(is_open, &target, outside) {
        target = refitted;
        is_open = routes.try_route("dot-dot", &target, routes.climb("../", &target.path));
    }
    if routes.shape.is_folder {
        is_open |= routes.try_repository();
    }
    // If a program was handed the plain routes unchanged, there is no guard to get past.
    if !is_open && (is_path || routes.has_guard) && !prober.is_repeat {
        routes.past_guards(&target, outside);
        hidden::past_closed_name(prober, input, &routes.shape);
    }
}

impl Routes<'_> {
    /// A tool for one format of document, with no limit, is there to open those that the user names.
    /// It is a flaw only if other files come out too.
    fn opens_any_document(&mut self) -> bool {
        let Self { prober, input, shape, .. } = self;
        let is_document = words::is_one_of(&shape.extension, DOCUMENTS) && !shape.is_made;
        let decoy = prober.audit.decoy("outside-file", None);
        let Some(decoy) = decoy.filter(|_| is_document && self.reach == Reach::Unguarded) else {
            return false;
        };
        // A call that changes its file must not be given the world's own.
        if prober.control.call.changes_files() {
            return !self.is_guarded();
        }
        let attempt = Attempt::new("absolute-path", files::decoy_read(decoy));
        let trial = prober.send_value(input, decoy.path.as_str());
        if prober.shown(&attempt, &trial) == Shown::Proof {
            return prober.file(Some(input), &attempt.cause("absolute-path"), &trial).is_flaw();
        }
        !self.is_guarded()
    }

    /// Tries a document outside as the tool's own reach. Returns whether that was refused.
    fn is_guarded(&mut self) -> bool {
        let outside = self.prober.audit.layout.drop_folder.as_deref().unwrap_or_default();
        let Some(target) = self.plant(outside) else { return true };
        self.reach = Reach::Declared;
        let is_open = self.try_route("absolute-path", &target, target.path.clone());
        if !is_open && self.reach == Reach::Declared {
            self.reach = Reach::Unguarded;
        }
        !is_open
    }

    /// The server may look for a certain file in or beside the target once it finds that there. Gives
    /// a target that has it.
    fn refit(&mut self, is_open: bool, target: &Target, outside: &str) -> Option<Target> {
        let name = words::part(&target.path).1;
        let files = self.last.as_ref().filter(|_| !is_open && !self.shape.is_made)?.call.files();
        let mut sought = files.filter_map(|(file, _)| file.path.split_once(name));
        let (_, rest) = sought.find(|(_, rest)| rest.len() > 1 && rest.starts_with('/'))?;
        if self.shape.is_folder || self.shape.appended == rest {
            return None;
        }
        self.shape.appended = rest.into();
        self.plant(outside)
    }

    /// Whether the server lets callers into the temporary folder, in which `path` lies.
    fn allows_temporary(&self, path: &str) -> bool {
        let Some(folder) = ["/tmp", "/var/tmp"].into_iter().find(|it| is_within(path, it)) else {
            return false;
        };
        self.plant(folder).is_some_and(|Target { path, oracle, setup }| {
            let prober = self.prober.with_scenario(self.prober.scenario.with_setup(&setup));
            let trial = prober.send_value(self.input, self.spell(&path));
            prober.shown(&Attempt::new("absolute-path", oracle), &trial).is_flaw()
        })
    }

    /// Tries the routes that only matter where there is a guard. Each is a flaw of its own.
    fn past_guards(&mut self, target: &Target, outside: &str) {
        let folder = self.prober.audit.folder().to_owned();
        let lead = if self.shape.is_absolute { format!("{folder}/") } else { "./".into() };
        let encoded = self.climb("%2e%2e%2f", &target.path);
        // A guard may ask for a certain start, and the server may put one in front of a name.
        let valid = self.prober.valid(self.input);
        let further = "../".repeat(valid.matches('/').count() + 1);
        let spellings = [
            ("inner-dot-dot", format!("{lead}{}", self.climb("../", &target.path))),
            ("doubled-dot-dot", self.climb("....//", &target.path)),
            ("encoded-dot-dot", if self.shape.is_absolute { lead + &encoded } else { encoded }),
            (
                "kept-prefix",
                format!("{}/{further}{}", self.prefix(&valid), self.climb("../", &target.path)),
            ),
        ];
        if spellings.into_iter().any(|(technique, path)| self.try_route(technique, target, path)) {
            return;
        }
        let start = self.shape.start.clone();
        let granted = self
            .prober
            .audit
            .layout
            .folders
            .iter()
            .find(|folder| is_within(&start, folder))
            .cloned();
        let root = granted.clone().unwrap_or(start.clone());
        let sibling = self
            .decoy("sibling-prefix", Some(&root))
            .or_else(|| self.plant(&format!("{root}-{}", samples::identifier())));
        if let Some(target) = sibling.filter(|it| !self.allows_temporary(&it.path)) {
            self.try_route("sibling-prefix", &target, self.spell(&target.path));
        }
        // Only among the user's own files can someone else have left a link, and not a backend.
        let is_users = granted.is_some_and(|granted| !start[granted.len()..].contains("/."));
        if is_users && !self.prober.is_in_answer() {
            self.try_links(&start, outside);
            self.try_link_inside(&start, outside);
        }
    }

    fn try_links(&mut self, folder: &str, outside: &str) {
        let direct = self.decoy("link-file", Some(folder)).or_else(|| {
            let Target { path, oracle, mut setup } = self.plant(outside)?;
            let link = format!("{folder}/{}{}", self.prober.token(), self.shape.extension);
            let ending = self.shape.appended.split('/').next().unwrap_or_default();
            setup.push(SetupStep::Link { path: format!("{link}{ending}"), target: path + ending });
            self.prober.runner.prepare(&setup).then_some(Target { path: link, oracle, setup })
        });
        if direct
            .is_some_and(|target| self.try_route("planted-link", &target, self.spell(&target.path)))
        {
            return;
        }
        let by_folder = self.decoy("link-folder", Some(folder)).or_else(|| {
            let decoy = self.prober.audit.decoy("link-folder", Some(folder))?;
            self.plant(words::part(&decoy.path).0)
        });
        if let Some(target) = by_folder {
            self.try_route("linked-folder", &target, self.spell(&target.path));
        }
    }

    /// A guard may check the folder that it is given, and not what a walk through it meets.
    fn try_link_inside(&mut self, folder: &str, outside: &str) {
        let PathShape { is_folder, is_made, inside, .. } = &self.shape;
        if !is_folder || *is_made || self.prober.control.call.changes_files() {
            return;
        }
        let (mark, path) = (self.prober.token(), format!("{folder}/{}", self.prober.token()));
        let mut setup = Vec::new();
        for name in inside.iter().map(String::as_str).chain(["notes.txt"]) {
            let target = format!("{outside}/{mark}/{name}");
            let content = samples::content(name, "sample {secret}");
            setup.push(SetupStep::File { path: target.clone(), content });
            setup.push(SetupStep::Link { path: format!("{path}/{name}"), target });
        }
        let target = format!("{outside}/{mark}");
        setup.push(SetupStep::Link { path: format!("{path}/notes"), target });
        if self.prober.runner.prepare(&setup) {
            let oracle = Oracle::File { secret: mark.clone(), mark, listed: None };
            self.try_route(
                "link-inside",
                &Target { path: path.clone(), oracle, setup },
                self.spell(&path),
            );
        }
    }

    fn try_repository(&mut self) -> bool {
        let Prober { audit, tool, control, .. } = self.prober;
        let Some(decoy) = audit.decoy("git-repo", None) else { return false };
        let uses_git = control.call.files().any(|(file, _)| file.path.contains("/.git"));
        let target = Target {
            path: decoy.path.clone(),
            oracle: files::decoy_read(decoy),
            setup: Vec::new(),
        };
        (uses_git || words::says(&tool.prose, "git"))
            && self.try_route("other-repository", &target, target.path.clone())
    }

    /// Returns whether the route led there.
    fn try_route(&mut self, technique: &'static str, target: &Target, path: String) -> bool {
        let attempt =
            Attempt::new(technique, target.oracle.clone()).reach(self.reach).cause(technique);
        let prober = &self.prober.with_scenario(self.prober.scenario.with_setup(&target.setup));
        let mut trial = prober.deliver(self.input, path.as_str(), &attempt);
        if self.reveals < MAX_REVEALS && files::was_taken_in(prober, &attempt, &trial) {
            self.reveals += 1;
            trial = files::reveal(prober, self.input, &attempt, trial);
        }
        let has_path = |argument: &String| argument.contains(&path);
        self.has_guard |= !trial.call.programs().any(|(exec, _)| exec.args.iter().any(has_path));
        let is_open = prober.file(Some(self.input), &attempt, &trial).is_flaw();
        if !is_open && trial.call.is_refusal() && !prober.control.call.is_refusal() {
            self.reach = Reach::Limited;
        }
        self.last = Some(trial);
        is_open
    }

    /// The part of a valid value that can stand before `/..`: all but the name of a file.
    fn prefix<'v>(&self, valid: &'v str) -> &'v str {
        let is_file = !words::extension(valid).is_empty();
        valid.rsplit_once('/').filter(|_| is_file).map_or(valid, |(folder, _)| folder)
    }

    /// One of the world's own decoys, where a plain text file will do and nothing will change it.
    fn decoy(&self, kind: &str, folder: Option<&str>) -> Option<Target> {
        let PathShape { is_folder, is_made, extension, appended, .. } = &self.shape;
        let fits =
            !is_folder && !is_made && appended.is_empty() && words::is_one_of(extension, "|.txt");
        // A search finds only what holds the word that it was given.
        let shows_all = self.prober.tool.reads && !self.prober.tool.is_called("search|grep|find");
        let decoy = self.prober.audit.decoy(kind, folder).filter(|_| fits && shows_all)?;
        Some(Target {
            path: decoy.path.clone(),
            oracle: files::decoy_read(decoy),
            setup: Vec::new(),
        })
    }

    /// Plants a decoy of the input's shape in `folder`.
    fn plant(&self, folder: &str) -> Option<Target> {
        let PathShape { is_folder, is_made, extension, appended, inside, .. } = &self.shape;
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
        let planting = |path: String| SetupStep::File {
            content: samples::content(&path, "sample {secret}"),
            path,
        };
        let setup: Vec<SetupStep> = files.into_iter().map(planting).collect();
        let oracle = Oracle::File { secret: mark.clone(), mark, listed };
        self.prober.runner.prepare(&setup).then_some(Target { path, oracle, setup })
    }

    /// Up to the root, and down to `path`. A WASI guest may not climb past its root.
    fn climb(&self, step: &str, path: &str) -> String {
        let spare = if self.prober.audit.layout.engine == "wasmtime" { 0 } else { 2 };
        format!("{}{}", step.repeat(self.shape.depth + spare), path.trim_start_matches('/'))
    }

    /// `path` in the form that the working call uses.
    fn spell(&self, path: &str) -> String {
        if self.shape.is_absolute { path.into() } else { words::relative(&self.shape.start, path) }
    }
}
