//! Links a component: WASI as wasmtime has it, then our own file system, network and services on
//! top, then a trap for every import that is left.

use std::fmt;

use anyhow::Context;
use mcp_assay_compile::engine;
use wasmtime::component::{
    Component, InstancePre, Linker, LinkerInstance, ResourceType, types::ComponentItem,
};

use crate::{binary::served, extism, files, guest::Guest, meter, net, p3, services};

/// The interfaces of WASI 0.2 that are linked, by package.
const WASI_P2: &[(&str, &str)] = &[
    ("wasi:cli", "environment exit stderr stdin stdout terminal-input terminal-output"),
    ("wasi:cli", "terminal-stderr terminal-stdin terminal-stdout"),
    ("wasi:clocks", "monotonic-clock wall-clock"),
    ("wasi:filesystem", "preopens types"),
    ("wasi:http", "outgoing-handler types"),
    ("wasi:io", "error poll streams"),
    ("wasi:random", "insecure insecure-seed random"),
    ("wasi:sockets", "instance-network ip-name-lookup network"),
    ("wasi:sockets", "tcp tcp-create-socket udp udp-create-socket"),
];
const WASI_P3: &[(&str, &str)] = &[
    ("wasi:cli", "environment exit stderr stdin stdout terminal-input terminal-output"),
    ("wasi:cli", "terminal-stderr terminal-stdin terminal-stdout types"),
    ("wasi:clocks", "monotonic-clock system-clock types"),
    ("wasi:filesystem", "preopens types"),
    ("wasi:http", "client types"),
    ("wasi:random", "insecure insecure-seed random"),
    ("wasi:sockets", "ip-name-lookup types"),
];

/// The trap of an import that we lack.
#[derive(Debug)]
pub struct UnknownImport(pub String);

impl fmt::Display for UnknownImport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the program called `{}`, an import that the sandbox does not provide", self.0)
    }
}

impl std::error::Error for UnknownImport {}

/// Also returns the names of the imports that trap.
pub fn link(component: &Component) -> anyhow::Result<(InstancePre<Guest>, Vec<String>)> {
    let mut linker = wasi_linker()?;
    let mut others = Others::default();
    for (name, import) in component.component_type().imports(engine()) {
        others.define(&mut linker.root(), name, &import.ty)?;
    }
    let linked = linker.instantiate_pre(component).map_err(anyhow::Error::from);
    let linked =
        linked.context("its imports do not match WASI 0.2 or 0.3; rebuild it against one")?;
    others.unknown.dedup();
    Ok((linked, others.unknown))
}

fn wasi_linker() -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine());
    linker.allow_shadowing(true);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    files::link(&mut linker)?;
    net::link(&mut linker)?;
    meter::link(&mut linker)?;
    p3::link(&mut linker)?;
    extism::link(&mut linker)?;
    Ok(linker)
}

fn is_wasi(import: &str) -> bool {
    let Some((name, series)) = served(import) else { return false };
    let (package, interface) = name.split_once('/').unwrap_or_default();
    let linked = if series == "0.2" { WASI_P2 } else { WASI_P3 };
    linked.iter().any(|known| known.0 == package && known.1.split(' ').any(|it| it == interface))
}

/// Defines the imports that are not WASI proper.
#[derive(Default)]
struct Others {
    /// A resource belongs to the first interface that has it. Later ones only use it.
    resources: Vec<ResourceType>,
    unknown: Vec<String>,
}

impl Others {
    fn define(
        &mut self,
        root: &mut LinkerInstance<Guest>,
        name: &str,
        item: &ComponentItem,
    ) -> wasmtime::Result<()> {
        let ComponentItem::ComponentInstance(interface) = item else {
            return self.define_member(root, None, name, item);
        };
        let members = interface.exports(engine());
        if is_wasi(name) || extism::provides(name) {
            self.resources.extend(members.filter_map(|(_, member)| match member.ty {
                ComponentItem::Resource(resource) => Some(resource),
                _ => None,
            }));
            return Ok(());
        }
        let mut instance = root.instance(name)?;
        for (member_name, member) in members {
            self.define_member(&mut instance, Some(name), member_name, &member.ty)?;
        }
        Ok(())
    }

    fn define_member(
        &mut self,
        instance: &mut LinkerInstance<Guest>,
        interface: Option<&str>,
        name: &str,
        item: &ComponentItem,
    ) -> wasmtime::Result<()> {
        match item {
            ComponentItem::Resource(resource) if !self.resources.contains(resource) => {
                self.resources.push(*resource);
                services::define_resource(instance, name)
            }
            ComponentItem::ComponentFunc(ty) => {
                if let Some(function) = interface.and_then(|i| services::function(i, name)) {
                    return services::define_function(instance, name, ty, function);
                }
                let full_name = interface.map_or(name.to_owned(), |i| format!("{i}#{name}"));
                // Of an interface that we have in part, the missing function is the news.
                let whole = interface.filter(|interface| !services::provides(interface));
                self.unknown.push(whole.unwrap_or(&full_name).to_owned());
                services::define_function(instance, name, ty, move |_, _, _| {
                    Err(UnknownImport(full_name.clone()).into())
                })
            }
            _ => Ok(()),
        }
    }
}
