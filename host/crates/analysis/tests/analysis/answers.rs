//! The shapes of answers, and what a tool looks for.

use serde_json::{Value, json};

use crate::{python, script};

fn object(properties: Value) -> Value {
    let required = Vec::from_iter(properties.as_object().unwrap().keys());
    json!({"type": "object", "properties": properties, "required": required})
}

#[test]
fn an_answer_has_the_fields_that_are_read() {
    let item = object(json!({"name": {"type": "string"}}));
    let expected =
        [object(json!({"items": {"type": "array", "items": item}, "status": {"const": "OK"}}))];
    for body in ["await (await fetch(args.x)).json()", "(await client.get(args.x)).data"] {
        let found = script(&format!(
            "const body = {body}; if (body.problem || body.status !== 'OK') throw new Error();
             return body.items.map(({{ name }}) => name.trim());"
        ));
        assert_eq!(found.answers, expected, "{body}");
    }
    let found = python(
        "import httpx",
        "body = httpx.get(x).json()
if 'problem' in body or body['status'] != 'OK': raise ValueError()
return [it['name'].strip() for it in body.get('items', [])]",
    );
    assert_eq!(found.answers, expected);
}

#[test]
fn a_validator_gives_the_whole_answer() {
    let user = json!({
        "type": "object",
        "properties": {"id": {"type": "integer"}, "kind": {"enum": ["a"]}},
        "required": ["id"],
    });
    let expected = [object(json!({"users": {"type": "array", "items": user}}))];
    let found = script(
        "const User = z.object({ id: z.number().int() }).extend({ kind: z.enum(['a']).optional() });
         z.object({ users: z.array(User) }).parse(await (await fetch(args.x)).json());",
    );
    assert_eq!(found.answers, expected);
    let found = python(
        "class User(BaseModel):\n    number: int = Field(alias='id')\n    kind: Literal['a'] | None = None
class Page(BaseModel):\n    users: list[User]",
        "return Page(**client.get(x).json())",
    );
    assert_eq!(found.answers, expected);
}

#[test]
fn selectors_tags_and_file_names_are_listed() {
    let found = python(
        "import os",
        "soup.select('.result a'); soup.find('div', class_='body'); root.findall('entry')
os.path.exists(os.path.join(x, 'project.toml'))",
    );
    assert_eq!(found.looks_for, [".result a", "div.body", "entry", "project.toml"]);
}
