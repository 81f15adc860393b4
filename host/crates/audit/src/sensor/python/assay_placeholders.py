"""Values that stand in for an answer, make up what is missing, and note how each part is used."""

from __future__ import annotations

import linecache
import operator
import re
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from assay_shape import MAP_KEY, TYPES, Shape, is_named

MISSING: Any = object()
TYPE_TEST = re.compile(r"isinstance\([^,]*(?:\([^()]*\))?[^,]*,\s*\(?(list|dict|int|float|bool)\b")
REQUIRES_LIST = re.compile(r"(?:if not|assert) isinstance\([^,]*,\s*list\)|, list\) else \[\]")
SET_TEST = re.compile(r" in \{([^}]*)")
LOOKUP = re.compile(r" in ([A-Z_]{2,})\b|\b([A-Z_]{2,})(?:\[|\.get\()")
DATE_PARSER = re.compile(r"fromisoformat|isoparse|parse_date")
CLASSES = {name: kind for kind, name in TYPES.items() if kind is not tuple}


def calling_line() -> str:
    """The line of source that is using a placeholder."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return linecache.getline(frame.f_code.co_filename, frame.f_lineno)


def is_read_further(name: str) -> bool:
    return calling_line().partition(name)[2][1:3] in ("][", "].")


def choices_at(frame: FrameType) -> list[Any]:
    """The members of what `frame` is looking a value up in."""
    if frame.f_globals.get("__name__") == "enum":
        return list(getattr(frame.f_locals.get("cls"), "_value2member_map_", ()))
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    if written := SET_TEST.search(line):
        return re.findall(r"[\"']([^\"']*)", written[1])[::2]
    named = LOOKUP.search(line)
    table = named and frame.f_globals.get(named[1] or named[2])
    return list(table) if type(table) in (set, frozenset, dict) else []  # type: ignore[arg-type]


def watch(shape: Shape, value: Any = MISSING) -> Any:
    """What the server gets for `value`."""
    if isinstance(value, Watched):
        return value
    if value is MISSING:
        if shape.type in ("boolean", "null"):
            return shape.sample()
        if shape.type not in ("object", "array"):
            return Text.of(shape, shape.text(), MISSING)
        value = {} if shape.type == "object" else [MISSING] * len(shape.sample())
    elif shape.parent and not shape.type:
        shape.use(TYPES.get(type(value)))
    if type(value) is str:
        return Text.of(shape, value, value)
    if type(value) is list:
        rows = Rows(watch(shape.item(), item) for item in value)
        rows.assay_shape, rows.assay_value = shape, MISSING
        return rows
    if type(value) not in (dict, int):
        return value
    made: Watched = Record(value) if type(value) is dict else Count(value)
    made.assay_shape, made.assay_value = shape, value
    return made


class Watched:
    """Lets any value be read as an object or as a list."""

    assay_shape: Shape
    assay_value: Any

    def assay_place(self) -> Shape:
        """Its shape, when it is used as an object or a list."""
        return self.assay_shape

    def assay_read(self, key: Any, default: Any, insists: bool) -> Any:
        shape, name = self.assay_place(), str.__str__(key) if isinstance(key, str) else str(key)
        holder = self if isinstance(self, Record) else shape.fallback
        value = dict.get(holder, name, MISSING) if issubclass(type(holder), dict) else MISSING
        is_new = value is MISSING and name not in shape.fields
        is_left_out = is_named(name, "left_out") or not shape.has_room_for(name)
        if is_new and is_left_out and not (insists and is_read_further(name)):
            is_list = is_named(name, "plural")
            if not insists and not (is_list and shape.repeats(name)):
                return default
            shape.field(name).use("array" if is_list else "null")
            shape.field(name).limits.update({"maxItems": 0} if is_list else {})
        field = shape.field(name)
        is_generic = type(shape.fallback) is dict and shape.fallback.get(name) is value
        if is_generic and type(value) is not bool:
            field.fallback, value = value, MISSING
        kind = None if isinstance(default, Watched) else TYPES.get(type(default))
        # A text such as "unknown" is the default of many a number and object.
        if value is MISSING and kind != "string" and not field.type:
            field.use(kind)
        return watch(field, value)

    def assay_items(self) -> list[Any]:
        return [watch(self.assay_place().item())]

    def get(self, key: Any, default: Any = None) -> Any:
        return self.assay_read(key, default, insists=False)

    def keys(self) -> Any:
        shape = self.assay_place()
        shape.was_spread = True
        return dict.fromkeys(shape.fields or [shape.field(MAP_KEY).name]).keys()

    def values(self) -> Any:
        return [value for _, value in self.items()]

    def items(self) -> Any:
        return [(key, self[key]) for key in list(self.keys())]

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice:
            return self.assay_items()
        if type(key) is not int:
            return self.assay_read(key, None, insists=True)
        if 0 < key < 8:
            limits = self.assay_place().limits
            limits["minItems"] = max(limits.get("minItems", 0), key + 1)
        return self.assay_items()[0]

    def __reduce_ex__(self, _: object) -> Any:
        return watch, (self.assay_shape, self.assay_value)

    def __deepcopy__(self, _: object) -> Any:
        return self


class Record(Watched, dict[Any, Any]):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this when the real class does not fit."""
        shape = self.assay_shape
        if not shape.type and REQUIRES_LIST.search(calling_line()):
            shape.item()
        return list if shape.type == "array" else Record

    def keys(self) -> Any:
        self.assay_shape.was_spread = True
        return dict.keys(self) or super().keys()

    def items(self) -> Any:
        """Writing an answer out as JSON is no use of its fields."""
        is_written = "json" in sys._getframe(1).f_globals.get("__name__", "")
        return dict.items(self) if is_written else super().items()

    def pop(self, key: Any, default: Any = MISSING) -> Any:
        value = self[key] if default is MISSING else self.get(key, default)
        dict.pop(self, key, None)
        return value

    def copy(self) -> Any:
        return watch(self.assay_shape, dict(dict.items(self)))

    def __contains__(self, key: object) -> bool:
        return dict.__contains__(self, key) or self.get(key, MISSING) is not MISSING

    def __iter__(self) -> Iterator[Any]:
        if self.assay_shape.type == "array":
            return iter(self.assay_items())
        return (Key.of(self.assay_shape, key, key) for key in list(self.keys()))

    def __bool__(self) -> bool:
        return True


class Rows(Watched, list[Any]):
    def __contains__(self, wanted: object) -> bool:
        """If what is looked for is from an answer too, both get one value."""
        if isinstance(wanted, Scalar):
            wanted.assay_shape.expect(value := wanted.assay_held())
            wanted = value
        return list.__contains__(self, wanted)

    def __getitem__(self, key: Any) -> Any:
        is_there = type(key) is slice or isinstance(key, int) and -len(self) <= key < len(self)
        return list.__getitem__(self, key) if is_there else super().__getitem__(key)


class Scalar(Watched):
    """Takes on the first value that it is compared with, unless that means failure."""

    def __eq__(self, other: object) -> bool:
        shape = self.assay_shape
        other = getattr(other, "_value_", other)
        if type(other) is str:
            is_good = not is_named(other, "failure")
        else:
            is_good = type(other) is int and (
                "code" in shape.name.lower() or shape.name == "status"
            )
            is_good = is_good and other in (0, 1, 200, 201)
        if is_good and not shape.is_declared:
            shape.expect(other)
        held = (
            shape.sample()
            if self.assay_value is MISSING or "examples" in shape.limits
            else self.assay_value
        )
        return bool(held == (other.assay_held() if isinstance(other, Scalar) else other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        """A set, a table or an enum that it is looked up in shows which values fit."""
        shape = self.assay_shape
        for choice in [] if shape.is_declared else choices_at(sys._getframe(1)):
            if type(choice) is str and not is_named(choice, "failure"):
                shape.expect(choice)
        return hash(shape.sample() if "examples" in shape.limits else self.assay_held())

    def assay_held(self) -> Any:
        return self.assay_shape.text() if self.assay_value is MISSING else self.assay_value


class Count(Scalar, int):
    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "assay_")) or not hasattr(str, name):
            raise AttributeError(name)
        return getattr(self.assay_shape.use("string").text(), name)


class Text(Scalar, str):
    """A string of the answer, or a field of no type yet."""

    @classmethod
    def of(cls, shape: Shape, text: str, value: Any) -> Text:
        made = cls(text)
        made.assay_shape, made.assay_value = shape, value
        if value is MISSING and DATE_PARSER.search(calling_line()):
            shape.use("string").limits["format"] = "date-time"
            made = cls(shape.text())
            made.assay_shape, made.assay_value = shape, value
        return made

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        shape = self.assay_shape
        tested = TYPE_TEST.search(calling_line())
        if tested and self.assay_value is MISSING and not shape.type:
            shape.use(next(name for name, kind in CLASSES.items() if kind.__name__ == tested[1]))
        return CLASSES.get(shape.type or "", Text) if self.assay_value is MISSING else Text

    def assay_is_text(self) -> bool:
        shape = self.assay_shape
        is_list = shape.type == "array" or not shape.type and is_named(shape.name, "plural")
        return self.assay_value is not MISSING or not is_list

    def assay_number(self) -> Any:
        return self.assay_shape.use("number").sample()

    def __getitem__(self, key: Any) -> Any:
        is_text = self.assay_is_text() if type(key) is slice else self.assay_shape.type == "string"
        return (
            str.__getitem__(self, key)
            if is_text and not isinstance(key, str)
            else super().__getitem__(key)
        )

    def __iter__(self) -> Iterator[Any]:
        shape = self.assay_shape
        if shape.type == "object":
            return iter(list(self.keys()))
        is_text = shape.type == "string" and not is_named(shape.name, "plural")
        return str.__iter__(self) if is_text else iter(self.assay_items())

    def __len__(self) -> int:
        return str.__len__(self) if self.assay_is_text() else len(self.assay_items())

    def __bool__(self) -> bool:
        return self.assay_value is MISSING or bool(self.assay_value)

    def __contains__(self, key: object) -> bool:
        shape = self.assay_shape
        if shape.type == "string":
            return str.__contains__(self, str(key))
        if isinstance(key, Scalar) and not self.assay_is_text():
            return key in watch(shape.use("array"))
        return self.get(key, MISSING) is not MISSING

    def __int__(self) -> int:
        return int(self.assay_number())

    def __index__(self) -> int:
        return int(self.assay_number())

    def __float__(self) -> float:
        return float(self.assay_number())

    def __round__(self, digits: Any = None) -> Any:
        return round(self.assay_number(), digits)

    def __format__(self, spec: str) -> str:
        is_number = bool(spec) and spec[-1] in "dfeg%,"
        return format(self.assay_number() if is_number else str.__str__(self), spec)


class Key(Text):
    """A key of an object that is iterated. If it is read as a record, a list was wanted."""

    def assay_place(self) -> Shape:
        return self.assay_shape.item()

    def __getitem__(self, key: Any) -> Any:
        return Watched.__getitem__(self, key) if isinstance(key, str) else self.assay_value[key]

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other)

    def __hash__(self) -> int:
        return str.__hash__(self)

    def __iter__(self) -> Iterator[Any]:
        return str.__iter__(self)

    def __contains__(self, key: object) -> bool:
        return str.__contains__(self, str(key))


def arithmetic(name: str, is_reflected: bool) -> Callable[[Text, Any], Any]:
    """An operator that makes a number or a list of a placeholder, if the other side is one."""

    def apply(self: Text, other: Any) -> Any:
        own: Any = str.__str__(self)
        if type(other) is list:
            own = self.assay_items()
        elif type(other) in (int, float, Count) or name in ("sub", "mul", "truediv", "floordiv"):
            own = self.assay_number()
            other = other.assay_number() if type(other) is Text else other
        elif type(other) is Text:
            other = str.__str__(other)
        return getattr(operator, name)(*((other, own) if is_reflected else (own, other)))

    return apply


def text_method(name: str) -> Callable[..., Any]:
    """A method that only a string has. A change of case stays watched, for comparisons."""

    def apply(self: Text, *args: Any, **kwargs: Any) -> Any:
        if type(self) is Key:
            return getattr(str, name)(self, *args, **kwargs)
        self.assay_shape.use("string")
        result = getattr(str, name)(self, *args, **kwargs)
        is_kept = name in ("lower", "upper", "strip")
        return Text.of(self.assay_shape, result, result) if is_kept else result

    return apply


for _name in ("add", "sub", "mul", "truediv", "floordiv"):
    setattr(Text, f"__{_name}__", arithmetic(_name, is_reflected=False))
    setattr(Text, f"__r{_name}__", arithmetic(_name, is_reflected=True))
for _name in ("lt", "le", "gt", "ge"):
    setattr(Text, f"__{_name}__", arithmetic(_name, is_reflected=False))
for _name in (
    "lower",
    "upper",
    "strip",
    "split",
    "splitlines",
    "replace",
    "startswith",
    "endswith",
):
    setattr(Text, _name, text_method(_name))
