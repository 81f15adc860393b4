//! The published JSON Schemas. They allow unknown fields, as later versions add some.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::{Object, Report, payload::*};

/// The JSON Schema of a [`Report`].
pub fn schema() -> Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Report>();
    schema.insert("title".into(), "mcp-assay report".into());
    schema.to_value()
}

/// The JSON Schema of every [`payload`](crate::payload): one property for each place where the
/// plugin contract carries JSON.
pub fn payload_schema() -> Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut places = Places { generator, schemas: Object::new() };
    places.add::<Settings>("settings");
    places.add::<RenderOptions>("render.options");
    places.add::<SurfaceExtra>("surface.extra");
    places.add::<LayoutExtra>("layout.extra");
    places.add::<ExchangeExtra>("exchange.extra");
    places.add::<FindingExtra>("finding.extra");
    places.add::<OtherRequest>("request.other");
    places.add::<WrittenFiles>("reply.written-files");
    places.add::<Sensed>("reply.sense");
    places.add::<Operation>("reply.operation");
    places.add::<HttpResponse>("reply.http");
    places.add::<crate::Effect>("effect.other");
    places.add::<Expectation>("case.extra");
    places.add::<SourceScan>("package.source");
    places.add::<Rule>("rule-pack.rule");
    places.fact::<Mode>();
    places.fact::<Working>();
    places.fact::<Suggested>();
    places.fact::<Reached>();
    places.fact::<Explored>();
    places.fact::<LearnedValue>();
    places.fact::<ServedFolder>();
    places.fact::<Haste>();
    places.fact::<Traces>();
    places.fact::<InjectionPoints>();
    places.fact::<Answers>();
    places.fact::<Literals>();
    places.fact::<ToolSource>();
    places.fact::<Variables>();
    json!({
        "$schema": places.generator.settings().meta_schema,
        "title": "mcp-assay plugin payloads",
        "type": "object",
        "properties": places.schemas,
        "$defs": places.generator.take_definitions(true),
    })
}

struct Places {
    generator: SchemaGenerator,
    schemas: Object,
}

impl Places {
    fn add<T: JsonSchema>(&mut self, place: &str) {
        self.schemas.insert(place.into(), self.generator.subschema_for::<T>().to_value());
    }

    fn fact<T: Fact + JsonSchema>(&mut self) {
        self.add::<T>(&format!("fact.{}", T::PREFIX));
    }
}
