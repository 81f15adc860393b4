//! A plugin's file, read without running anything.

use std::{borrow::Cow, fmt, fs::File, io::Read, ops::Range, path::Path, sync::OnceLock};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use sha2::{Digest, Sha256};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Parser, Payload};

use crate::{CONTRACT_VERSION, Manifest, builtin, printable, rule_folder, rule_pack, v0_1::Linked};

/// Room for an interpreter and its libraries.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
const MANIFEST_SECTION: &str = "mcp-assay-manifest";
const MAGIC: &[u8] = b"\0asm";

/// One of the contract's worlds. A component may export several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    Generator,
    Judge,
    Scanner,
    Reporter,
}

/// Why a file cannot be used as a plugin.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The user named the wrong file, or one that is not finished. No audit starts.
    #[error("{0:#}")]
    NotAPlugin(anyhow::Error),
    /// It is a plugin, but a broken one. The audit goes on without it, and has a gap.
    #[error("{0:#}")]
    Broken(anyhow::Error),
}

/// A component with a manifest, or a rule pack.
#[derive(Clone)]
pub struct PluginFile {
    bytes: Cow<'static, [u8]>,
    manifest: Manifest,
    roles: Vec<Role>,
    /// A rule pack's rules, which are the rule engine's configuration.
    rules: Option<Value>,
    digest: OnceLock<String>,
}

impl PluginFile {
    /// Reads a third party's plugin: a file, or a folder of rule packs.
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        if path.is_dir() {
            let pack = rule_folder::join(path).map_err(Refusal::NotAPlugin)?;
            return Self::parse(pack, &path.join("*.yaml").display().to_string());
        }
        let bytes = read_bounded(path).map_err(Refusal::NotAPlugin)?;
        Self::parse(bytes, &path.display().to_string())
    }

    /// Reads another build of a built-in plugin.
    pub(crate) fn read_built_in(path: &Path) -> Result<Self> {
        Self::component(read_bounded(path)?.into()).with_context(|| path.display().to_string())
    }

    /// Parses a third party's plugin. `origin` is its path or address.
    pub fn parse(bytes: Vec<u8>, origin: &str) -> Result<Self, Refusal> {
        let lower = origin.to_ascii_lowercase();
        let is_rule_pack = [".yaml", ".yml"].iter().any(|suffix| lower.ends_with(suffix));
        if is_rule_pack && !bytes.starts_with(MAGIC) {
            let (manifest, roles, rules) =
                rule_pack::parse(&bytes, origin).map_err(Refusal::NotAPlugin)?;
            let (bytes, rules, digest) = (bytes.into(), Some(rules), OnceLock::new());
            return Ok(Self { bytes, manifest, roles, rules, digest });
        }
        let file = Self::component(bytes.into()).and_then(|file| {
            file.manifest.check_third_party().map_err(Refusal::Broken)?;
            Ok(file)
        });
        file.map_err(|refusal| match refusal {
            Refusal::NotAPlugin(error) => Refusal::NotAPlugin(error.context(origin.to_owned())),
            Refusal::Broken(error) => Refusal::Broken(error.context(origin.to_owned())),
        })
    }

    pub(crate) fn component(bytes: Cow<'static, [u8]>) -> Result<Self, Refusal> {
        let outline = Outline::of(&bytes)?;
        let Some(text) = outline.manifest else {
            return Err(Refusal::NotAPlugin(anyhow!(
                "the component has no manifest; embed its plugin.json with `mcp-assay plugin pack`"
            )));
        };
        let manifest = Manifest::parse(&bytes[text], "its manifest").map_err(Refusal::Broken)?;
        if outline.roles.contains(&Role::Reporter) == manifest.formats.is_empty() {
            return Err(Refusal::Broken(anyhow!(
                "a reporter must list `formats` in its manifest, and no other plugin may"
            )));
        }
        Ok(Self { bytes, manifest, roles: outline.roles, rules: None, digest: OnceLock::new() })
    }

    /// A built-in reporter is a plugin for each of its formats, so that each can be switched off.
    pub(crate) fn split_by_format(self) -> Vec<Self> {
        if self.manifest.formats.len() < 2 {
            return vec![self];
        }
        let part = |format: &String| {
            let mut part = self.clone();
            part.manifest.name.clone_from(format);
            part.manifest.description = format!("Renders the report in the format {format}.");
            part.manifest.formats = vec![format.clone()];
            part
        };
        self.manifest.formats.iter().map(part).collect()
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    pub fn is_rule_pack(&self) -> bool {
        self.rules.is_some()
    }

    /// The SHA-256 of the file, in hex.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| hex::encode(Sha256::digest(&self.bytes)))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn rules(&self) -> Option<&Value> {
        self.rules.as_ref()
    }

    /// Compiles it and checks that it fits the contract, still without running it. This blocks.
    pub fn verify(&self, cache_dir: Option<&Path>) -> Result<()> {
        self.link(cache_dir).map(drop)
    }

    pub(crate) fn link(&self, cache_dir: Option<&Path>) -> Result<Linked> {
        let code = if self.is_rule_pack() { builtin::rule_engine()? } else { &self.bytes };
        Ok(Linked::new(&mcp_assay_compile::component(code, cache_dir)?, &self.roles)?)
    }
}

/// `component` with `manifest` appended, which overrides any that it had.
pub fn with_manifest(mut component: Vec<u8>, manifest: &[u8]) -> Result<Vec<u8>> {
    let outline = Outline::of(&component)?;
    if outline.manifest.is_none_or(|old| component[old] != *manifest) {
        CustomSection { name: MANIFEST_SECTION.into(), data: manifest.into() }
            .append_to_component(&mut component);
    }
    Ok(component)
}

fn read_bounded(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the plugin {}", path.display()))?;
    anyhow::ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "{} is too large for a plugin: the limit is {} MiB",
        path.display(),
        MAX_FILE_BYTES >> 20
    );
    Ok(bytes)
}

/// What a component's sections say.
struct Outline {
    roles: Vec<Role>,
    /// The last manifest section, at any depth: a linker leaves it inside the core module.
    manifest: Option<Range<usize>>,
}

impl Outline {
    fn of(bytes: &[u8]) -> Result<Self, Refusal> {
        if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(bytes) {
            return Err(Refusal::NotAPlugin(anyhow!(
                "not a plugin; give a Wasm component, or a rule pack whose name ends in .yaml"
            )));
        }
        if Parser::is_core_wasm(bytes) {
            return Err(Refusal::NotAPlugin(anyhow!(
                "a core Wasm module, not a component; build it for the target wasm32-wasip2"
            )));
        }
        let (exports, manifest) = sections(bytes).map_err(|error| {
            let cause = printable(error.message(), 200);
            Refusal::Broken(anyhow!(
                "the file is truncated or damaged ({cause}); fetch or build it again"
            ))
        })?;
        let mut roles = Vec::new();
        for export in exports.iter().filter_map(|name| name.strip_prefix("mcp-assay:plugin/")) {
            let (interface, version) = export.split_once('@').unwrap_or((export, "none"));
            if version != CONTRACT_VERSION {
                return Err(Refusal::Broken(anyhow!(
                    "it was built for version {} of the plugin contract, and this mcp-assay has \
                     {CONTRACT_VERSION}; upgrade mcp-assay or rebuild the plugin",
                    printable(version, 40)
                )));
            }
            roles.extend(Role::exporting(interface));
        }
        if roles.is_empty() {
            return Err(Refusal::NotAPlugin(anyhow!(
                "the component is no generator, judge, scanner or reporter; start one with \
                 `mcp-assay plugin new`, or audit a server with `mcp-assay run FILE.wasm`"
            )));
        }
        roles.sort_by_key(|role| *role as u8);
        Ok(Self { roles, manifest })
    }
}

/// The names of the outermost exports, and the place of the manifest.
fn sections(bytes: &[u8]) -> wasmparser::Result<(Vec<&str>, Option<Range<usize>>)> {
    let (mut exports, mut manifest, mut depth) = (Vec::new(), None, 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => {
                let start = section.data_offset();
                manifest = Some(start..start + section.data().len());
            }
            _ => {}
        }
    }
    Ok((exports, manifest))
}

impl Role {
    fn exporting(interface: &str) -> Option<Self> {
        match interface {
            "generate" => Some(Self::Generator),
            "assess" => Some(Self::Judge),
            "scan" => Some(Self::Scanner),
            "render" => Some(Self::Reporter),
            _ => None,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Generator => "generator",
            Self::Judge => "judge",
            Self::Scanner => "scanner",
            Self::Reporter => "reporter",
        })
    }
}
