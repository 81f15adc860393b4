//! The host's functions behind a trait, so that checks can run natively in tests.

use mcp_assay_plugin::{Capability, Layout, Omission, Surface, Value, audit, payload::Settings};

/// The contract's `audit` interface.
pub trait Host {
    /// The world that the server runs in.
    fn layout(&self) -> Layout;
    /// What the server declares.
    fn surface(&self) -> Surface;
    /// The user's choices.
    fn settings(&self) -> Settings;
    /// The facts under keys that start with `prefix`, sorted by key.
    fn facts(&self, prefix: &str) -> Vec<(String, Value)>;
    /// Reports planned work that failed. The audit becomes incomplete.
    fn gap(&self, omission: &Omission);
    /// Reports work that does not apply or cannot be observed.
    fn not_checked(&self, omission: &Omission);
    /// Adds a row to the capability table.
    fn add_capability(&self, capability: &Capability);
}

/// The component's imports.
pub(crate) struct Imports;

impl Host for Imports {
    fn layout(&self) -> Layout {
        audit::layout()
    }

    fn surface(&self) -> Surface {
        audit::surface()
    }

    fn settings(&self) -> Settings {
        audit::typed_settings()
    }

    fn facts(&self, prefix: &str) -> Vec<(String, Value)> {
        audit::facts(prefix)
    }

    fn gap(&self, omission: &Omission) {
        audit::gap(omission);
    }

    fn not_checked(&self, omission: &Omission) {
        audit::not_checked(omission);
    }

    fn add_capability(&self, capability: &Capability) {
        audit::add_capability(capability);
    }
}
