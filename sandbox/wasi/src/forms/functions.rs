//! Lists the functions that a component exports.

use mcp_assay_compile::engine;
use wasmtime::component::{
    Component, ComponentExportIndex,
    types::{ComponentFunc, ComponentItem},
};

pub struct Exported {
    /// The interface that it is exported in, if any.
    pub interface: Option<String>,
    pub name: String,
    pub ty: ComponentFunc,
    pub index: ComponentExportIndex,
}

pub fn of(component: &Component) -> Vec<Exported> {
    let mut found = Vec::new();
    let mut add = |interface: Option<&str>, name: &str, item| {
        let parent = interface.and_then(|name| component.get_export_index(None, name));
        if let ComponentItem::ComponentFunc(ty) = item
            && let Some(index) = component.get_export_index(parent.as_ref(), name)
            && !is_toolchain_hook(interface, name)
        {
            let (interface, name) = (interface.map(Into::into), name.into());
            found.push(Exported { interface, name, ty, index });
        }
    };
    for (name, export) in component.component_type().exports(engine()) {
        match export.ty {
            ComponentItem::ComponentInstance(interface) => {
                interface.exports(engine()).for_each(|(member, it)| add(Some(name), member, it.ty));
            }
            item => add(None, name, item),
        }
    }
    found
}

/// Toolchains leave exports of their own, with which they took the component's snapshot.
fn is_toolchain_hook(interface: Option<&str>, name: &str) -> bool {
    matches!(
        (interface, name),
        (Some("exports"), "init") | (None, "wizer-initialize" | "component-init")
    )
}
