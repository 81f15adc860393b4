"""What is known of one place in an answer, as a tree that becomes a JSON Schema."""

from __future__ import annotations

import json
import os
import re
from typing import Any

MAX_DEPTH = 10
MAX_OPTIONAL_DEPTH = 5
MAX_FIELDS = 800
MAX_CHOICES = 12
# The one key of an object that is used as a map.
MAP_KEY = "sample"
FORMATS = {
    "date-time": "2024-01-01T00:00:00Z",
    "date": "2024-01-01",
    "time": "00:00:00",
    "uri": "https://backend.example/sample",
    "email": "sample@backend.example",
    "uuid": "3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40",
}
TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    tuple: "array",
    dict: "object",
}
EMPTY: dict[str, dict[str, Any]] = {
    "array": {"maxItems": 0},
    "boolean": {"enum": [False]},
    "string": {"enum": [""]},
}
KEYWORDS = "enum format pattern minimum maximum minLength maxLength minItems maxItems"

with open(os.path.join(os.path.dirname(__file__), "../names.json"), encoding="utf-8") as file:
    KINDS = {kind: re.compile(pattern) for kind, pattern in json.load(file).items()}
WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=.)[-.]")


def is_named(name: object, kind: str) -> bool:
    """Whether `name` is of one of the kinds in `names.json`."""
    return bool(KINDS[kind].search(WORD_BREAK.sub("_", str(name)).lower()))


def simplify(schema: Any, root: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """A schema without references or choices at its top, and whether it allows `null`."""
    is_nullable = False
    for _ in range(MAX_DEPTH):
        if not isinstance(schema, dict):
            break
        options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
        if "$ref" in schema:
            schema = root.get("$defs", {}).get(schema["$ref"].rsplit("/")[-1])
        elif options:
            values = [option for option in options if option.get("type") != "null"]
            is_nullable |= len(values) < len(options)
            schema = (values or options)[0]
        else:
            return (
                {**schema, "enum": [schema["const"]]} if "const" in schema else schema
            ), is_nullable
    return {}, is_nullable


class Shape:
    def __init__(self, name: str = "", parent: Shape | None = None) -> None:
        self.name, self.parent = name, parent
        self.root: Shape = parent.root if parent else self
        self.depth: int = parent.depth + 1 if parent else 0
        self.type: str | None = None
        self.limits: dict[str, Any] = {}
        self.fields: dict[str, Shape] = {}
        self.items: Shape | None = None
        # What the generic answer has here.
        self.fallback: Any = None
        self.is_declared = False
        # Whether its keys were listed, as `**` does.
        self.was_spread = False
        # Of a root: how many fields it has in all, and whether it was read since the last reading.
        self.size, self.was_read = 0, True

    def repeats(self, name: str) -> int:
        """How many of the fields that lead here have this name."""
        return self.parent.repeats(name) + (self.name == name) if self.parent else 0

    def has_room_for(self, name: str, depth: int = MAX_DEPTH) -> bool:
        """Whether a field may be made up here. Trees end after one level."""
        most = 1 if is_named(name, "plural") and name != "data" else 2
        return self.repeats(name) < most and self.depth < depth and self.root.size < MAX_FIELDS

    def use(self, kind: str | None) -> Shape:
        self.root.was_read = True
        if kind and not self.is_declared:
            self.type = kind
        return self

    def field(self, name: str) -> Shape:
        self.use("object")
        if name not in self.fields:
            self.fields[name] = Shape(name, self)
            self.root.size += 1
        return self.fields[name]

    def item(self) -> Shape:
        self.use("array")
        self.items = self.items or Shape("", self)
        if isinstance(self.fallback, list):
            self.items.fallback = self.fallback[0]
        return self.items

    def expect(self, value: Any) -> None:
        """Notes a value that it was compared with."""
        known = self.use(TYPES.get(type(value))).limits.setdefault("examples", [])
        if value not in known and len(known) < MAX_CHOICES:
            known.append(value)

    def declare(self, schema: Any, root: dict[str, Any]) -> None:
        """Takes over a validator's JSON Schema, whose references point into `root`."""
        schema, _ = simplify(schema, root)
        choices = schema.get("enum")
        kind = TYPES.get(type(choices[0])) if choices else schema.get("type")
        if not isinstance(kind, str) or self.depth > MAX_DEPTH + 4:
            return
        self.use(None).type, self.is_declared = kind, True
        self.limits.update({key: schema[key] for key in KEYWORDS.split() if key in schema})
        if choices:
            ranked = sorted(
                choices, key=lambda it: is_named(it, "failure") - is_named(it, "success")
            )
            self.limits["enum"] = ranked[:MAX_CHOICES]
        if kind == "array" and schema.get("maxItems") != 0:
            self.item().declare(schema.get("items") or schema.get("prefixItems", [{}])[0], root)
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        if others is False:
            self.limits["additionalProperties"] = False
            self.fields = {name: it for name, it in self.fields.items() if name in properties}
        elif not properties and isinstance(others, dict) and others:
            properties = {MAP_KEY: others}
        # All fields of one level come before those of the next, in case the room runs out.
        later = []
        for name, inner in properties.items():
            is_left_out = is_named(name, "left_out")
            if not is_left_out and self.has_room_for(name, MAX_OPTIONAL_DEPTH):
                later.append((self.field(name), inner))
            elif name in schema.get("required", []):
                wanted, is_nullable = simplify(inner, root)
                if is_nullable:
                    wanted = {"type": "null"}
                elif is_left_out or wanted.get("type") == "array":
                    wanted = {**EMPTY.get(wanted.get("type", ""), {}), **wanted}
                later.append((self.field(name), wanted))
        for field, inner in later:
            field.declare(inner, root)

    def sample(self) -> Any:
        """A plain value of this shape."""
        limits = self.limits
        if chosen := limits.get("examples") or limits.get("enum"):
            return chosen[0]
        if self.type == "object":
            return {name: field.sample() for name, field in list(self.fields.items())}
        if self.type == "array":
            length = min(limits.get("maxItems", 8), max(limits.get("minItems", 1), 1))
            return [self.item().sample() for _ in range(length)]
        if self.type in ("integer", "number"):
            return min(limits.get("maximum", float("inf")), max(limits.get("minimum", 1), 1))
        if self.type in ("boolean", "null"):
            return True if self.type == "boolean" else None
        return self.fallback if self.type is None and self.fallback is not None else self.text()

    def text(self) -> str:
        if self.limits.get("format") in FORMATS:
            return FORMATS[self.limits["format"]]
        if is_named(self.name, "date"):
            return FORMATS["date-time"]
        if is_named(self.name, "url"):
            return FORMATS["uri"]
        length = min(self.limits.get("minLength", 0), 256)
        return "sample".ljust(length, "0")[: self.limits.get("maxLength")]

    def schema(self) -> dict[str, Any]:
        kind = self.type or TYPES.get(type(self.fallback))
        schema = {"type": kind, **self.limits} if kind else dict(self.limits)
        if kind == "object":
            schema["properties"] = {name: it.schema() for name, it in list(self.fields.items())}
            schema["required"] = list(schema["properties"])
        elif kind == "array" and self.limits.get("maxItems") != 0:
            schema["items"] = self.item().schema()
        return schema
