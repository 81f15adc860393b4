"""When pydantic gets a part of an answer, its schema is noted and it gets a value that fits."""

import contextlib
import json
import sys
from collections.abc import Callable
from typing import Any

from assay_answers import answers, recognise
from assay_placeholders import Watched
from assay_shape import MAX_DEPTH, simplify
from assay_signals import wrap_on_import


def holds_answer(value: Any, depth: int = 0) -> bool:
    if type(value) is dict:
        value = list(value.values())
    if type(value) is list and depth < MAX_DEPTH:
        return any(holds_answer(item, depth + 1) for item in value)
    return isinstance(value, Watched)


def fit(value: Any, schema: Any, root: dict[str, Any]) -> Any:
    """`value`, with each watched part of it replaced by one that fits."""
    wanted, _ = simplify(schema, root)
    properties = wanted.get("properties", {})
    if isinstance(value, Watched):
        if not properties and wanted.get("type", "object") == "object" and "enum" not in wanted:
            value.assay_shape.use(wanted.get("type"))
            return value.assay_shape.sample() if wanted.get("type") else value
        # The model of a failure is often tried first, and must not fit.
        if "error" in wanted.get("required", []) and not simplify(properties["error"], root)[1]:
            return value
        value.assay_shape.declare(wanted, root)
        return value.assay_shape.sample()
    if type(value) is list:
        return [fit(item, wanted.get("items"), root) for item in value]
    if type(value) is dict:
        return {key: fit(item, properties.get(key), root) for key, item in value.items()}
    return value


def fitted(validator: Any, value: Any) -> Any:
    # Not every model has a JSON Schema.
    with contextlib.suppress(Exception):
        if answers and holds_answer(value):
            schema = getattr(validator, "model_json_schema", None) or validator.json_schema
            root = schema()
            return fit(value, root, root)
    return value


def around_python(
    validate: Callable[..., Any], validator: Any, /, *args: Any, **kwargs: Any
) -> Any:
    return validate(validator, *(fitted(validator, value) for value in args), **kwargs)


def around_json(validate: Callable[..., Any], validator: Any, /, *args: Any, **kwargs: Any) -> Any:
    # `raw_decode` is not watched, so the answer counts once.
    found = args and recognise(args[0], lambda: json.JSONDecoder().raw_decode(as_text(args[0]))[0])
    if isinstance(found, Watched):
        args = (json.dumps(fitted(validator, found)),)
    return validate(validator, *args, **kwargs)


def as_text(data: str | bytes) -> str:
    return (data if isinstance(data, str) else data.decode()).strip()


def around_init(init: Callable[..., Any], model: Any, /, **fields: Any) -> Any:
    """`Model(**answer)` spreads one object, which is then what the model describes."""
    shapes = {name: it.assay_shape for name, it in fields.items() if isinstance(it, Watched)}
    parent = next((shape.parent for name, shape in shapes.items() if shape.name == name), None)
    if parent and parent.was_spread:
        parent.fields = {name: field for name, field in parent.fields.items() if field.type}
        whole = Watched()
        whole.assay_shape = parent
        if type(made := fitted(type(model), whole)) is dict:
            return init(model, **made)
    return init(model, **fitted(type(model), fields))


def around_construct(construct: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Clients from Stainless and Fern build their models without validating, or copy the answer."""
    name = "value" if "value" in kwargs else "object_"
    if isinstance(kwargs.get(name), Watched):
        with contextlib.suppress(Exception):
            adapter = sys.modules["pydantic"].TypeAdapter(kwargs["type_"])
            kwargs[name] = fitted(adapter, kwargs[name])
    return construct(*args, **kwargs)


def install() -> None:
    wrap_on_import("pydantic.main", "BaseModel.__init__", around_init)
    wrap_on_import("pydantic.main", "BaseModel.model_validate", around_python)
    wrap_on_import("pydantic.main", "BaseModel.model_validate_json", around_json)
    wrap_on_import("pydantic.type_adapter", "TypeAdapter.validate_python", around_python)
    wrap_on_import("pydantic.type_adapter", "TypeAdapter.validate_json", around_json)
    wrap_on_import("*._models", "construct_type", around_construct)
    wrap_on_import("*.unchecked_base_model", "construct_type", around_construct)
    wrap_on_import("*.pydantic_utilities", "parse_obj_as", around_construct)
