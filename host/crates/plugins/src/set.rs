//! The plugins of one run: the built-in ones, those that the user added, and those named for it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, anyhow, bail, ensure};
use mcp_assay_types::{Check, Omission, Report};
use serde_json::Value;

use crate::{
    Grant, Installed, Limits, Plugin, PluginFile, Refusal, Role, builtin, printable, settle,
};

/// Which plugins to load, and what to allow them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PluginOptions {
    /// Components and rule packs. Each replaces an added plugin of the same name.
    pub files: Vec<PathBuf>,
    /// Other builds of built-in plugins, which take their place and are trusted like them.
    pub built_ins: Vec<PathBuf>,
    /// A plugin's name, and a capability that it asks for.
    pub grants: Vec<(String, Grant)>,
    /// A JSON object for each plugin that is named.
    pub config: BTreeMap<String, Value>,
    /// The names of plugins to leave out.
    pub disabled: Vec<String>,
    pub limits: Limits,
    /// Where compiled code is kept. The default is the user's cache folder.
    pub cache_dir: Option<PathBuf>,
    /// Where added plugins and private folders are kept. By default there are none.
    pub data_dir: Option<PathBuf>,
}

impl Default for PluginOptions {
    fn default() -> Self {
        Self {
            files: Vec::new(),
            built_ins: Vec::new(),
            grants: Vec::new(),
            config: BTreeMap::new(),
            disabled: Vec::new(),
            limits: Limits::default(),
            cache_dir: mcp_assay_files::cache_dir(),
            data_dir: None,
        }
    }
}

/// Loaded plugins, the built-in ones first.
#[derive(Default)]
pub struct PluginSet {
    plugins: Vec<Arc<Plugin>>,
    failures: Vec<Omission>,
    switched_off: Vec<Omission>,
    replacements: Vec<String>,
    /// Every name that an option may refer to.
    names: Vec<String>,
}

impl PluginSet {
    /// Reads manifests and checks grants. Nothing is compiled or run yet.
    pub fn load(options: &PluginOptions) -> Result<Self> {
        let installed = options.data_dir.as_deref().map(Installed::read).transpose()?;
        let is_off = |name: &str| {
            options.disabled.iter().any(|off| off == name)
                || installed.as_ref().is_some_and(|installed| installed.is_disabled(name))
        };
        let mut set = Self::default();
        let mut files = builtin::components()?;
        for path in &options.built_ins {
            set.replacements.push(replace(&mut files, path)?);
        }
        for file in builtin::plugins_of(files) {
            let (name, grants) = (&file.manifest().name, file.manifest().capabilities.clone());
            if is_off(name) {
                set.switch_off(name, file.roles() != [Role::Reporter]);
            } else {
                set.admit(file, true, grants, options)?;
            }
        }
        for path in &options.files {
            match PluginFile::read(path) {
                Ok(file) if options.disabled.contains(&file.manifest().name) => {
                    set.switch_off(&file.manifest().name, true);
                }
                Ok(file) => {
                    let known = installed.as_ref().and_then(|all| all.get(&file.manifest().name));
                    let same = known.filter(|known| known.sha256 == file.digest());
                    let remembered = same.map(|known| known.grants.clone()).unwrap_or_default();
                    set.admit(file, false, remembered, options)?;
                }
                Err(Refusal::NotAPlugin(error)) => return Err(error),
                Err(Refusal::Broken(error)) => {
                    let name = path.file_stem().unwrap_or_default().to_string_lossy();
                    set.refuse(&name, &format!("{error:#}"));
                }
            }
        }
        if let Some(installed) = &installed {
            for entry in installed.plugins() {
                let name = &entry.name;
                if set.names.contains(name) && !builtin::is_reserved(name) {
                    continue;
                }
                if is_off(name) {
                    set.switch_off(name, true);
                    continue;
                }
                match installed.open(entry) {
                    Ok(file) => set.admit(file, false, entry.grants.clone(), options)?,
                    Err(error) => set.refuse(
                        name,
                        &format!("{error:#}; add it again, or `mcp-assay plugin remove {name}`"),
                    ),
                }
            }
        }
        set.check_names(options)?;
        Ok(set)
    }

    fn admit(
        &mut self,
        file: PluginFile,
        built_in: bool,
        mut given: Vec<Grant>,
        options: &PluginOptions,
    ) -> Result<()> {
        let manifest = file.manifest();
        let name = &manifest.name;
        ensure!(!self.names.contains(name), "two plugins are named {name}; give only one");
        if let Some(format) = manifest.formats.iter().find(|format| self.renderer(format).is_some())
        {
            self.refuse(name, &format!("another plugin already renders the format {format}"));
            return Ok(());
        }
        ensure!(
            !(file.is_rule_pack() && options.config.contains_key(name)),
            "{name} is a rule pack, which takes no --plugin-config"
        );
        let for_this = options.grants.iter().filter(|(plugin, _)| plugin == name);
        given.extend(for_this.map(|(_, grant)| grant.clone()));
        let grants = settle(&manifest.capabilities, &given)
            .map_err(|mismatch| anyhow!(mismatch.explain(manifest)))?;
        self.names.push(name.clone());
        self.plugins.push(Arc::new(Plugin::new(file, built_in, grants, options)));
        Ok(())
    }

    fn refuse(&mut self, name: &str, why: &str) {
        let name = printable(name, 64);
        let reason = format!("The plugin {name} was not loaded: {}.", printable(why, 1000));
        self.failures.push(Omission::new(format!("plugin-refused/{name}"), reason));
    }

    fn switch_off(&mut self, name: &str, narrows_the_audit: bool) {
        self.names.push(name.into());
        if narrows_the_audit {
            let reason = format!("The plugin {name} is switched off.");
            self.switched_off.push(Omission::new(format!("plugin-off/{name}"), reason));
        }
    }

    /// A misspelt name must not pass unnoticed. A broken file has no name to compare with.
    fn check_names(&self, options: &PluginOptions) -> Result<()> {
        let granted = options.grants.iter().map(|(name, _)| name);
        let for_loaded = granted.chain(options.config.keys()).filter(|_| self.failures.is_empty());
        match for_loaded.chain(&options.disabled).find(|name| !self.names.contains(name)) {
            Some(name) => {
                bail!("no plugin is named `{name}`; there are: {}", self.names.join(", "))
            }
            None => Ok(()),
        }
    }

    pub fn plugins(&self) -> &[Arc<Plugin>] {
        &self.plugins
    }

    /// A gap for each plugin that could not be loaded.
    pub fn failures(&self) -> Vec<Omission> {
        self.failures.clone()
    }

    /// An entry for `not_checked` for each plugin that is switched off, and for each of the user's
    /// own that lacks a model.
    pub fn left_out(&self, has_model: bool) -> Vec<Omission> {
        let own = self.plugins.iter().filter(|plugin| !plugin.is_built_in());
        let idle = own.filter(|plugin| plugin.needs_model() && !has_model).map(|plugin| {
            let reason = format!("The plugin {} needs a model; add --llm.", plugin.name());
            Omission::new(format!("plugin-no-model/{}", plugin.name()), reason)
        });
        self.switched_off.iter().cloned().chain(idle).collect()
    }

    /// Warnings for the user, such as of a plugin that could leak what it sees.
    pub fn notices(&self) -> Vec<String> {
        let leaks = self.plugins.iter().filter_map(|plugin| plugin.manifest().leak_warning());
        leaks.chain(self.replacements.iter().cloned()).collect()
    }

    /// Every declared check, as the first plugin to declare it describes it.
    pub fn checks(&self) -> Vec<Check> {
        let mut checks: Vec<Check> = Vec::new();
        for check in self.plugins.iter().flat_map(|plugin| &plugin.manifest().checks) {
            if checks.iter().all(|known| known.id != check.id) {
                checks.push(check.clone());
            }
        }
        checks
    }

    pub fn formats(&self) -> Vec<String> {
        self.plugins.iter().flat_map(|plugin| plugin.manifest().formats.clone()).collect()
    }

    /// The plugin that renders `format`.
    pub fn renderer(&self, format: &str) -> Option<&Arc<Plugin>> {
        self.plugins.iter().find(|plugin| plugin.manifest().formats.iter().any(|it| it == format))
    }

    pub async fn render(&self, format: &str, report: &Report, options: Value) -> Result<Vec<u8>> {
        let Some(plugin) = self.renderer(format) else {
            bail!("no plugin renders `{format}`; the formats are: {}", self.formats().join(", "));
        };
        let rendered = plugin.render(format, serde_json::to_string(report)?, &options).await;
        rendered
            .map_err(|why| anyhow!("the plugin {} failed to render {format}: {why}", plugin.name()))
    }
}

/// Puts the component at `path` in place of the built-in of its name, and returns a notice of that.
fn replace(built_ins: &mut [PluginFile], path: &Path) -> Result<String> {
    let file = PluginFile::read_built_in(path)?;
    let name = printable(&file.manifest().name, 64);
    let Some(place) = built_ins.iter_mut().find(|it| it.manifest().name == name) else {
        bail!("{}: no built-in plugin is named {name}; load it with --plugin", path.display());
    };
    *place = file;
    Ok(format!("The built-in plugin {name} was replaced by {}.", path.display()))
}
