//! Looking requests up in the descriptions of APIs.

use mcp_assay_analysis::{OpenApi, ServiceModels};
use mcp_assay_types::payload::Operation;
use serde_json::json;

const PETS: &str = r##"
openapi: 3.0.3
servers: [{url: "https://pets.example/v1"}]
paths:
  /pets/{id}:
    get:
      responses:
        404: {description: None}
        200: {$ref: "#/components/responses/Pet"}
  /pets/count:
    get:
      responses:
        200: {content: {text/plain: {schema: {type: integer}}}}
  /{owner}:
    post:
      responses: {201: {description: Made}}
components:
  responses:
    Pet: {content: {application/xml: {}, application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  schemas:
    Named: {type: object, required: [name], properties: {name: {type: string, description: Long}}}
    Pet:
      allOf:
        - $ref: "#/components/schemas/Named"
        - properties:
            mother: {$ref: "#/components/schemas/Pet"}
            father: {$ref: "#/components/schemas/Pet"}
            loop: {$ref: "#/components/schemas/Loop"}
    Loop: {$ref: "#/components/schemas/Loop"}
"##;

fn look_up(text: &str, method: &str, url: &str) -> Option<Operation> {
    let api = OpenApi::parse(text, "api.yaml").unwrap();
    OpenApi::look_up([&api].into_iter(), method, &url.parse().unwrap())
}

#[test]
fn a_request_fits_by_method_and_template_under_any_base() {
    for url in ["https://pets.example/v1/pets/7?full=1", "http://other.example/api/v2/pets/7/"] {
        let Operation { status, content_type, schema } = look_up(PETS, "GET", url).unwrap();
        assert_eq!((status, content_type.as_str()), (200, "application/json"));
        assert_eq!(schema["properties"]["mother"]["properties"]["name"], json!({"type": "string"}));
        assert!(!schema.to_string().contains("$ref"));
    }
    let count = look_up(PETS, "GET", "https://pets.example/v1/pets/count").unwrap();
    assert_eq!(count.content_type, "text/plain");
    assert_eq!(look_up(PETS, "POST", "https://pets.example/v1/ann").unwrap().status, 201);
    assert_eq!(look_up(PETS, "POST", "https://pets.example/v1/pets/7"), None);
}

#[test]
fn swagger_is_read_too() {
    let text = json!({
        "swagger": "2.0",
        "produces": ["application/vnd.pets+json"],
        "paths": {"/pets.{format}": {"get": {"responses": {"default": {"schema": {"$ref": "#/definitions/All"}}}}}},
        "definitions": {"All": {"type": "array", "items": {"type": "string"}}},
    });
    let found = look_up(&text.to_string(), "get", "https://pets.example/pets.json").unwrap();
    assert_eq!(found.content_type, "application/vnd.pets+json");
    assert_eq!(found.schema, json!({"type": "array", "items": {"type": "string"}}));
}

#[test]
fn another_kind_of_file_is_refused_with_the_remedy() {
    for (text, words) in [
        ("", "no `openapi` or `swagger` key"),
        ("[1]", "no `openapi` or `swagger` key"),
        ("openapi: 9.0", "version is not known"),
        ("openapi: 3.1.0\npaths: {/a: {$ref: a.yaml}}", "bundle them into one"),
        ("openapi: 3.1.0\npaths: [", "api.yaml:"),
    ] {
        let error = OpenApi::parse(text, "api.yaml").unwrap_err().to_string();
        assert!(error.starts_with("api.yaml") && error.contains(words), "{text}: {error}");
    }
}

/// A `site-packages` with one service, which has the operation `ListThings`.
fn service(protocol: &str, uri: &str) -> (tempfile::TempDir, ServiceModels) {
    let model = json!({
        "metadata": {"endpointPrefix": "things", "protocol": protocol},
        "operations": {"ListThings": {
            "http": {"method": "GET", "requestUri": uri},
            "output": {"shape": "Page", "resultWrapper": "ListThingsResult"},
        }},
        "shapes": {
            "Page": {"type": "structure", "members": {
                "Things": {"shape": "Things"},
                "NextToken": {"shape": "Text"},
                "Tag": {"shape": "Text", "location": "header"},
            }},
            "Things": {"type": "list", "member": {"shape": "Text"}},
            "Text": {"type": "string"},
        },
    });
    let folder = tempfile::tempdir().unwrap();
    let version = folder.path().join("botocore/data/thingamy/2020-01-01");
    std::fs::create_dir_all(&version).unwrap();
    std::fs::write(version.join("service-2.json"), model.to_string()).unwrap();
    let models = ServiceModels::open(folder.path()).unwrap();
    (folder, models)
}

#[test]
fn a_service_model_answers_in_its_protocol_and_names_no_next_page() {
    let answer = |protocol, uri, path: &str, action| {
        let url = format!("https://things.region.example{path}").parse().unwrap();
        service(protocol, uri).1.look_up("GET", &url, action).map(|it| it.schema)
    };
    let fields = json!({"Things": {"type": "array", "items": {"type": "string"}}});
    assert_eq!(
        answer("json", "/", "/", Some("Things_1.ListThings")).unwrap()["properties"],
        fields
    );
    assert_eq!(
        answer("rest-json", "/a/{Key+}?all", "/a/b/c?all", None).unwrap()["properties"],
        fields
    );
    assert_eq!(answer("rest-json", "/a/{Key+}?all", "/a/b/c", None), None);
    assert_eq!(
        answer("query", "/", "/", Some("ListThings")).unwrap()["const"],
        "<Response><ListThingsResult><Things><member>sample</member></Things></ListThingsResult></Response>"
    );
}
