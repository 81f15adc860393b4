use mcp_assay_sandbox::{Channel, Engine, Exit, Limits, WorldSpec};
use serde_json::{Value, json};

use crate::support::{TOOLBOX, load, start, toolbox};

fn shape() -> Value {
    json!({
        "name": "box",
        "colour": "green",
        "style": ["wide"],
        "size": {"tag": "fixed", "val": 7},
        "corner": [-1, 0.5],
        "note": "é",
        "tags": ["a"],
        "state": {"tag": "err", "val": "bent"},
    })
}

#[tokio::test]
async fn every_kind_of_value_fits_its_schema_and_comes_back_the_same() {
    let (_world, exports, _process) = toolbox().await;
    let mirror = exports.functions().into_iter().find(|function| function.name == "mirror");
    let schema = jsonschema::validator_for(&mirror.unwrap().parameters).unwrap();
    let arguments = json!({"shape": shape()});
    assert!(schema.is_valid(&arguments));
    assert_eq!(exports.invoke("mirror", &arguments).await, Ok(shape()));

    let mut without_option = arguments.clone();
    without_option["shape"].as_object_mut().unwrap().remove("note");
    assert!(schema.is_valid(&without_option));
    assert_eq!(exports.invoke("mirror", &without_option).await.unwrap()["note"], Value::Null);

    for (field, wrong) in [
        ("name", json!(1)),
        ("colour", json!("blue")),
        ("style", json!(["thin"])),
        ("size", json!({"tag": "fixed", "val": 65536})),
        ("size", json!({"tag": "fixed"})),
        ("corner", json!([1])),
        ("corner", json!([1.5, 1])),
        ("note", json!("two")),
        ("tags", json!([null])),
        ("state", json!("ok")),
    ] {
        let mut arguments = arguments.clone();
        arguments["shape"][field] = wrong;
        assert!(!schema.is_valid(&arguments), "{arguments}");
        let error = exports.invoke("mirror", &arguments).await.unwrap_err();
        assert!(error.starts_with(&format!("`arguments.shape.{field}")), "{error}");
    }
}

#[tokio::test]
async fn functions_of_one_name_are_told_apart_and_bytes_come_back_as_text() {
    let (_world, exports, _process) = toolbox().await;
    assert_eq!(exports.invoke("version", &Value::Null).await, Ok(json!(1)));
    assert_eq!(exports.invoke("shapes_version", &json!({})).await, Ok(json!(2)));
    assert_eq!(exports.invoke("as-bytes", &json!({"text": "key"})).await, Ok(json!("key")));
}

#[test]
fn what_cannot_be_called_or_provided_is_named() {
    let engine = load(TOOLBOX).unwrap();
    assert_eq!(engine.unknown_imports(), ["example:toolbox/absent"]);
    let spots = engine.describe().blind_spots.join(" ");
    assert!(spots.contains("[constructor]pen") && spots.contains("toolbox/absent"), "{spots}");
}

#[tokio::test]
async fn a_trap_is_the_program_s_fault_and_an_unknown_import_is_not() {
    let (_world, exports, process) = toolbox().await;
    exports.invoke("trap", &Value::Null).await.unwrap_err();
    assert!(matches!(process.wait().await, Exit::Stopped(_)));

    let (_world, exports, process) = toolbox().await;
    exports.invoke("call-absent", &Value::Null).await.unwrap_err();
    let Exit::Lost(why) = process.wait().await else { panic!() };
    assert!(why.contains("`example:toolbox/absent#open`"), "{why}");
}

#[tokio::test]
async fn descriptions_come_from_the_docs_section() {
    let docs = json!({
        "worlds": {"toolbox": {"func_exports": {"version": {"docs": "Of the world."}}}},
        "interfaces": {"shapes": {"funcs": {"version": {"docs": "Of the interface."}}}},
    });
    let data = format!("\x01{docs}").into_bytes().into();
    let mut wasm = TOOLBOX.to_vec();
    let section = wasm_encoder::CustomSection { name: "package-docs".into(), data };
    wasm_encoder::ComponentSection::append_to_component(&section, &mut wasm);

    let (_world, started) = start(&wasm, &WorldSpec::default(), &Limits::default()).await;
    let Channel::Exports(exports) = started.channel else { panic!() };
    let described = exports.functions().into_iter().filter_map(|it| Some((it.name, it.docs?)));
    let described: Value = described.collect();
    assert_eq!(
        described,
        json!({"version": "Of the world.", "shapes_version": "Of the interface."})
    );
}
