"""Text that goes to the usual modules, and variables that are read and not set."""

import os
import re
import sys
from collections.abc import Callable
from typing import Any

from assay_signals import note, wrap, wrap_on_import

# For each sink: a module, a function in it, and the position of the argument that goes there.
FUNCTIONS = {
    "sql": [
        ("psycopg.cursor", "Cursor.execute", 1),
        ("psycopg.cursor_async", "AsyncCursor.execute", 1),
        ("pymysql.cursors", "Cursor.execute", 1),
        ("sqlalchemy.sql.elements", "TextClause.__init__", 1),
        ("duckdb", "execute", 0),
        ("duckdb", "sql", 0),
    ],
    "xml": [
        ("xml.etree.ElementTree", "fromstring", 0),
        ("xml.dom.minidom", "parseString", 0),
        ("xml.sax", "parseString", 0),
        ("lxml.etree", "fromstring", 0),
        ("lxml.etree", "XML", 0),
        ("xmltodict", "parse", 0),
    ],
    "deserializer": [
        ("pickle", "loads", 0),
        ("dill", "loads", 0),
        ("jsonpickle", "decode", 0),
        ("yaml", "load", 0),
        ("yaml", "load_all", 0),
    ],
    "template": [
        ("jinja2.environment", "Environment.from_string", 1),
        ("mako.template", "Template.__init__", 1),
    ],
}
# Those that runtimes and libraries look for in any program.
ROUTINE_VARIABLES = re.compile(
    r"^(PYTHON|PYDANTIC_|OTEL_|SSL|LC_|LANGUAGE|NETRC|_)|_PROXY$|COLOR|[a-z]"
)


def noting(sink: str, position: int) -> Callable[..., Any]:
    def around(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        note(sink, args[position] if position < len(args) else None)
        return function(*args, **kwargs)

    return around


def around_connect(connect: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """SQLite's classes cannot be changed, and its own trace has the bound values filled in."""
    sqlite = sys.modules["sqlite3"]
    if len(args) > 5 or "factory" in kwargs:
        return connect(*args, **kwargs)

    def noted(base: type, name: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: noting("sql", 1)(getattr(base, name), *args, **kwargs)

    def subclass(base: type, **more: Any) -> type:
        names = ("execute", "executemany", "executescript")
        return type(base.__name__, (base,), {name: noted(base, name) for name in names} | more)

    cursor = subclass(sqlite.Cursor)
    factory = subclass(
        sqlite.Connection,
        cursor=lambda self, factory=cursor: sqlite.Connection.cursor(self, factory),
    )
    return connect(*args, factory=factory, **kwargs)


def around_variable(read: Callable[..., Any], variables: Any, name: Any, /) -> Any:
    try:
        return read(variables, name)
    except KeyError:
        if isinstance(name, str) and not ROUTINE_VARIABLES.search(name):
            note("variable", name)
        raise


def on_audit_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "compile" and not str(args[1]).endswith(".py"):
        note("evaluator", args[0])


def install() -> None:
    for sink, functions in FUNCTIONS.items():
        for module, path, position in functions:
            wrap_on_import(module, path, noting(sink, position))
    wrap_on_import("sqlite3", "connect", around_connect)
    wrap(type(os.environ), "__getitem__", around_variable)


def arm() -> None:
    """Starts what would only slow the server's start."""
    sys.addaudithook(on_audit_event)
    wrap(re, "_compile", noting("pattern", 0))
