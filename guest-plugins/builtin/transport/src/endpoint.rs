//! Where the server answers.

use mcp_assay_plugin::{
    Item, audit,
    payload::{Fields, SurfaceExtra},
};

use crate::address::Address;

pub struct Endpoint {
    pub address: Address,
    pub protocol: String,
    pub is_sse: bool,
    pub engine: String,
    pub tools: Vec<Item>,
}

impl Endpoint {
    /// There is none unless the server speaks HTTP.
    pub fn of_audit() -> Option<Self> {
        let surface = audit::surface();
        Some(Self {
            address: Address::parse(&SurfaceExtra::parse(&surface.extra).endpoint?)?,
            protocol: surface.protocol,
            is_sse: surface.transport == "sse",
            engine: audit::layout().engine,
            tools: surface.items.into_iter().filter(Item::is_tool).collect(),
        })
    }

    pub fn is_modern(&self) -> bool {
        self.protocol.as_str() >= "2026"
    }
}

pub fn is_read_only(tool: &Item) -> bool {
    tool.json()["annotations"]["readOnlyHint"] == true
}
