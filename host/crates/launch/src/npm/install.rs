//! Downloads npm packages with their scripts held back, then runs the scripts offline.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mcp_assay_sandbox::{ShareMode, WorldSpec};

use super::{Run, settings, spec::Spec};
use crate::{
    digest,
    fetch::{
        self, Freshness, Recipe, Record, Site,
        settings::{Settings, User},
    },
    layout::Layout,
    local::runtime,
    paths,
};

const ONLY_GIT: &str = include_str!("only_git.cjs");
/// Set as variables, which outrank every file.
const HELD_BACK: [(&str, &str); 7] = [
    ("ignore_scripts", "true"),
    ("script_shell", "/bin/true"),
    ("git", "git"),
    ("audit", "false"),
    ("fund", "false"),
    ("update_notifier", "false"),
    ("progress", "false"),
];
/// The repository's own `.npmrc` must not steer a step that holds the user's credentials.
/// A plain web server cannot serve a shallow copy.
const CHECK_OUT: &str = r#"git init -q . && { git fetch -q --depth 1 -- "$1" "$2" 2>/dev/null || git fetch -q -- "$1" "$2"; } && git checkout -q FETCH_HEAD && rm -rf .git .npmrc"#;
const IMAGE_NPM: &str = "/usr/local/lib/node_modules/npm";

pub struct Install {
    specs: Vec<Spec>,
    /// What npm is given for each.
    arguments: Vec<String>,
    /// `None` in an image.
    node: Option<PathBuf>,
    npm: PathBuf,
    tools: WorldSpec,
    settings: Settings,
    refresh: bool,
    /// The state of the local files among the packages.
    stamps: String,
}

impl Install {
    pub fn plan(layout: &Layout, specs: &[Spec], run: &Run) -> Result<Self> {
        let mut tools = layout.for_tools();
        let (mut node, mut npm) = (None, PathBuf::from(IMAGE_NPM));
        if !layout.image {
            let find = |name| {
                runtime::on_path(name, &layout.start).with_context(|| format!("`{name}` is not on PATH; install Node.js with npm, or name an --image that has them"))
            };
            let found = paths::real(&find("node")?);
            let beside = found.with_file_name("npm");
            let script = paths::real(&if beside.is_file() { beside } else { find("npm")? });
            let roots =
                [script.with_file_name(".."), found.with_file_name("../lib/node_modules/npm")];
            let root = roots.iter().find(|root| root.join("bin/npm-cli.js").is_file());
            npm = paths::real(root.with_context(|| {
                format!(
                    "{} is not npm itself; put Node's own `bin` first in PATH",
                    script.display()
                )
            })?);
            runtime::show(&mut tools, &found);
            tools.show_runtime(&npm);
            node = Some(found);
        }
        let prefix = node.as_ref().and_then(|node| node.ancestors().nth(2));
        let user = User::current(layout, &run.flags)?;
        let settings = settings::read(&user, &run.flags, prefix, &layout.start)?;
        let (mut arguments, mut stamps) = (Vec::new(), String::new());
        for (spec, (text, _)) in specs.iter().zip(&run.packages) {
            arguments.push(match spec {
                Spec::Path(text) => {
                    let file =
                        layout.locate(text)?.with_context(|| format!("there is no {text}"))?;
                    tools.show_runtime(&file);
                    stamps += &digest::of_content(&file);
                    paths::guest(&file)
                }
                _ => text.clone(),
            });
        }
        let refresh =
            run.flags.iter().any(|flag| flag.is(&["--prefer-online", "--ignore-existing"]));
        Ok(Self {
            specs: specs.into(),
            arguments,
            node,
            npm,
            tools: tools.into_world(),
            settings,
            refresh,
            stamps,
        })
    }

    pub fn show_runtime(&self, layout: &mut Layout) {
        if let Some(node) = &self.node {
            runtime::show(layout, node);
        }
    }

    /// Where the first package is, in the install. A repository is checked out at the top.
    pub fn folder_of(&self, name: &str) -> String {
        if self.repository().is_some() { String::new() } else { format!("node_modules/{name}") }
    }

    fn repository(&self) -> Option<(&str, &str)> {
        let Spec::Git { url, revision } = &self.specs[0] else { return None };
        Some((url, revision.as_deref().unwrap_or("HEAD")))
    }

    async fn download(&self, site: &Site<'_>, record: &mut Record) -> Result<()> {
        let mut online = self.settings.applied_to(&self.tools);
        online
            .env
            .extend(HELD_BACK.map(|(key, value)| (format!("npm_config_{key}"), value.into())));
        online.env.push(("GIT_TERMINAL_PROMPT".into(), "0".into()));
        let mut packages = &self.arguments[..];
        if let Some((url, revision)) = self.repository() {
            site.download(
                &online,
                ["sh", "-c", CHECK_OUT, "sh", url, revision].map(Into::into).into(),
            )
            .await?;
            packages = &packages[1..];
        }
        let mut argv = match self.node {
            Some(_) => vec!["node".into(), paths::guest(&self.npm.join("bin/npm-cli.js"))],
            None => vec!["npm".into()],
        };
        argv.extend(["install", "--prefix", &site.folder.guest].map(String::from));
        let guard = ".only-git.cjs";
        mcp_assay_files::write_atomic(site.folder.host.join(guard), ONLY_GIT)?;
        let preload = format!("--require {:?}", format!("{}/{guard}", site.folder.guest));
        online.env.push(("NODE_OPTIONS".into(), preload));

        // Once a package is unpacked, npm believes the version that it claims. So the version is
        // taken from the command, or from a lock file that is made from the registry's list alone.
        let with = |options: &[&str], packages: &[String]| {
            let options = options.iter().map(|option| option.to_string());
            argv.iter().cloned().chain(options).chain(packages.iter().cloned()).collect()
        };
        match &self.specs[0] {
            spec @ Spec::Registry { range, .. } if spec.is_pinned() => {
                record.version.clone_from(range)
            }
            Spec::Registry { name, .. } => {
                site.download(&online, with(&["--package-lock-only", "--"], packages)).await?;
                let lock = site.folder.read_json("package-lock.json");
                let own = &lock["packages"][self.folder_of(name)];
                record.version = own["version"].as_str().map(Into::into);
                packages = &[];
            }
            _ => {}
        }
        let finished = site.download(&online, with(&["--"], packages)).await?;
        std::fs::remove_file(site.folder.host.join(guard))?;
        if finished.stderr.contains("EBADENGINE") {
            record.notices.push(
                "A package asks for another version of Node.js than the one it was run with."
                    .into(),
            );
        }
        Ok(())
    }

    async fn run_script(
        &self,
        site: &Site<'_>,
        script: &Script,
        record: &mut Record,
    ) -> Result<()> {
        let Script { package, version, folder, event, line } = script;
        (site.fetcher.progress)(&format!("Running the {event} script of {package}, offline"));
        let mut tools = self.tools.clone();
        let bins = Path::new(folder).ancestors().filter(|at| at.starts_with(&site.folder.guest));
        tools.path.splice(..0, bins.map(|at| paths::guest(&at.join("node_modules/.bin"))));
        let gyp = ["node_modules/@npmcli/run-script/lib/node-gyp-bin", "bin/node-gyp-bin"];
        tools.path.extend(gyp.map(|below| paths::guest(&self.npm.join(below))));
        let prefix = self
            .node
            .as_deref()
            .and_then(|node| node.ancestors().nth(2))
            .unwrap_or(Path::new("/usr/local"));
        let variables = [
            ("npm_lifecycle_event", event.to_string()),
            ("npm_package_name", package.clone()),
            ("npm_package_version", version.clone()),
            ("npm_execpath", paths::guest(&self.npm.join("bin/npm-cli.js"))),
            ("npm_config_user_agent", "npm".into()),
            (
                "npm_config_node_gyp",
                paths::guest(&self.npm.join("node_modules/node-gyp/bin/node-gyp.js")),
            ),
            // With Node's own headers, an addon compiles without a download.
            ("npm_config_nodedir", paths::guest(prefix)),
            ("JOBS", "4".into()),
            // A script that calls `npm run` must not be taken for one that reads credentials.
            ("npm_config_userconfig", "/dev/null".into()),
            ("npm_config_update_notifier", "false".into()),
            ("INIT_CWD", site.folder.guest.clone()),
        ];
        tools.env.extend(variables.map(|(name, value)| (name.into(), value)));
        let line = format!("cd {} || exit\n{line}", shell_words::quote(folder));
        let argv = vec!["sh".into(), "-c".into(), line];
        let finished =
            site.watch(&tools, site.folder.share(ShareMode::Direct), argv, record).await?;
        if !finished.succeeded() {
            let ending = finished.ending();
            record.notices.push(format!("The {event} script of {package} {ending}. It had no network, so what it would download is missing."));
        }
        Ok(())
    }
}

impl Recipe for Install {
    fn label(&self) -> String {
        self.arguments.join(", ")
    }

    fn key(&self) -> String {
        let packages = &self.arguments;
        let node = self.node.as_deref().map(fetch::identify);
        format!("npm {packages:?} {node:?} {} {}", self.settings.sources(), self.stamps)
    }

    fn freshness(&self) -> Freshness {
        Freshness::of(self.refresh, self.specs.iter().all(Spec::is_pinned))
    }

    async fn install(&self, site: &Site<'_>, record: &mut Record) -> Result<()> {
        self.download(site, record).await?;
        let top = site.folder.read_json("package.json");
        let name = match &self.specs[0] {
            Spec::Registry { name, .. } => Some(name.as_str()),
            Spec::Git { .. } => top["name"].as_str(),
            _ => top["dependencies"]
                .as_object()
                .and_then(|named| named.keys().next())
                .map(String::as_str),
        };
        let name = name.context("it has no package.json with a name")?;
        let (lock, own) =
            (site.folder.read_json("node_modules/.package-lock.json"), self.folder_of(name));
        let manifest = site.folder.read_json(Path::new(&own).join("package.json"));
        record.name = Some(name.into());
        let claimed = manifest["version"].as_str();
        record.note_version(claimed);
        // The first package's digest says nothing of a local one beside it.
        let has_other_local = self.specs[1..].iter().any(|spec| matches!(spec, Spec::Path(_)));
        let digest = lock["packages"][&own]["integrity"].as_str().filter(|_| !has_other_local);
        record.digest = digest.map(Into::into);

        // All are read before any runs, so that none can hide another.
        let mut folders: Vec<&String> = lock["packages"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.keys())
            .filter(|at| **at != own)
            .collect();
        folders.sort_by_key(|at| std::cmp::Reverse(at.matches("node_modules/").count()));
        let scripts: Vec<_> =
            folders.into_iter().chain([&own]).flat_map(|at| Script::all_of(site, at)).collect();
        for script in scripts {
            self.run_script(site, &script, record).await?;
        }
        Ok(())
    }
}

struct Script {
    package: String,
    version: String,
    /// Inside the sandbox.
    folder: String,
    event: &'static str,
    line: String,
}

impl Script {
    /// The package's own manifest is read: what the registry says of its scripts may be untrue.
    fn all_of(site: &Site<'_>, relative: &str) -> Vec<Self> {
        let Some(folder) = site.folder.find(relative) else { return Vec::new() };
        let manifest = site.folder.read_json(folder.join("package.json"));
        let written = |event: &str| manifest["scripts"][event].as_str();
        let compiles = folder.join("binding.gyp").exists()
            && manifest["gypfile"] != false
            && written("preinstall").is_none();
        let text = |field: &str| manifest[field].as_str().unwrap_or_default().to_owned();
        let script = |event| {
            let line = match event {
                "install" => written(event).or(compiles.then_some("node-gyp rebuild")),
                // A repository is not built yet.
                "prepare" => written(event).filter(|_| relative.is_empty()),
                _ => written(event),
            };
            let line = line?.into();
            Some(Self {
                package: text("name"),
                version: text("version"),
                folder: site.folder.inside(&folder),
                event,
                line,
            })
        };
        ["preinstall", "install", "postinstall", "prepare"].into_iter().filter_map(script).collect()
    }
}
