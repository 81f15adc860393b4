//! The options that choose plugins for one run.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use mcp_assay_plugins::{Grant, PluginOptions};
use serde_json::Value;

/// The options that choose plugins for one run.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Plugins")]
pub struct PluginArgs {
    /// Load a plugin for this run: a component, a YAML rule pack, or a folder of rule packs
    #[arg(long = "plugin", value_name = "FILE")]
    plugins: Vec<PathBuf>,
    /// Use this build of a built-in plugin, and trust it like the embedded one
    #[arg(long = "built-in", value_name = "FILE", hide_short_help = true)]
    #[arg(env = "MCP_ASSAY_BUILT_IN", value_delimiter = ',')]
    built_ins: Vec<PathBuf>,
    /// Allow a plugin what it asks for: log, model[=TOKENS], package, http=HOST or storage[=BYTES]
    #[arg(long = "grant", value_name = "PLUGIN:CAPABILITY[=VALUE]", value_parser = plugin_grant)]
    grants: Vec<(String, Grant)>,
    /// Configure a plugin, with PLUGIN:KEY=VALUE, PLUGIN={JSON} or PLUGIN=FILE (JSON or YAML)
    #[arg(long, value_name = "SETTING")]
    plugin_config: Vec<String>,
    /// Leave out a plugin, built in or added
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable_plugin: Vec<String>,
    /// The fuel for one call into a plugin [default: 20000000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), hide_short_help = true)]
    plugin_fuel: Option<u64>,
    /// The memory cap of a plugin [default: 512]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..), hide_short_help = true)]
    plugin_memory: Option<u16>,
    /// The time for one call into a plugin, waiting for the server or a model aside [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..), hide_short_help = true)]
    plugin_timeout: Option<u32>,
}

impl PluginArgs {
    pub fn options(&self) -> Result<PluginOptions> {
        let mut options = PluginOptions::default();
        options.files = self.plugins.clone();
        options.built_ins = self.built_ins.clone();
        options.grants = self.grants.clone();
        options.disabled = self.disable_plugin.clone();
        options.data_dir = mcp_assay_files::data_dir();
        for setting in &self.plugin_config {
            let (plugin, fields) = config(setting)?;
            let config = options.config.entry(plugin.into()).or_default();
            for (key, value) in fields {
                config[key] = value;
            }
        }
        options.config.retain(|_, config| !config.is_null());
        let limits = &mut options.limits;
        limits.fuel = self.plugin_fuel.unwrap_or(limits.fuel);
        limits.memory = self.plugin_memory.map_or(limits.memory, |mib| usize::from(mib) << 20);
        limits.time = self.plugin_timeout.map_or(limits.time, |it| Duration::from_secs(it.into()));
        Ok(options)
    }
}

pub(super) fn plugin_grant(text: &str) -> Result<(String, Grant), String> {
    let parts = text.split_once(':').filter(|(plugin, _)| !plugin.contains('='));
    let (plugin, grant) = parts.ok_or("write PLUGIN:CAPABILITY, as in my-plugin:log")?;
    Ok((plugin.into(), grant.parse()?))
}

fn config(setting: &str) -> Result<(&str, serde_json::Map<String, Value>)> {
    let (left, value) = setting
        .split_once('=')
        .context("--plugin-config takes PLUGIN:KEY=VALUE, PLUGIN={JSON} or PLUGIN=FILE")?;
    if let Some((plugin, key)) = left.split_once(':') {
        ensure!(!key.is_empty(), "--plugin-config {plugin}: the key before `=` is missing");
        let value = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
        return Ok((plugin, [(key.to_owned(), value)].into_iter().collect()));
    }
    let fields = if value.trim_start().starts_with('{') {
        mcp_assay_files::parse_json(value, format!("--plugin-config {left}"))?
    } else {
        mcp_assay_files::read_yaml(value).with_context(|| format!("--plugin-config {left}"))?
    };
    Ok((left, fields))
}
