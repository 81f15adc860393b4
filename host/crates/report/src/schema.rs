//! The published JSON Schema.

use schemars::generate::SchemaSettings;

use crate::Report;

/// The JSON Schema of a [`Report`]. It allows unknown fields, as later versions add some.
pub fn schema() -> serde_json::Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Report>();
    schema.insert("title".into(), "mcp-assay report".into());
    schema.to_value()
}
