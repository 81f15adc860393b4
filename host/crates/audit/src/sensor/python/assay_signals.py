"""What has been seen since the last reading, and the means to see calls."""

import contextlib
import functools
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, ModuleType
from typing import Any

MAX_OF_A_KIND = 32
MAX_TEXT = 4096

seen: dict[str, dict[str, None]] = {}
import_hooks: dict[str, list[Callable[[ModuleType], None]]] = {}


def note(kind: str, text: object) -> None:
    """`kind` is `exception`, `variable`, or the name of a sink."""
    if isinstance(text, bytes):
        text = text[:MAX_TEXT].decode(errors="replace")
    texts = seen.setdefault(kind, {})
    if isinstance(text, str) and text and len(texts) < MAX_OF_A_KIND:
        texts[str.__str__(text)[:MAX_TEXT]] = None


def take() -> list[tuple[str, str]]:
    return [(kind, text) for kind in list(seen) for text in list(seen.pop(kind))]


def wrap(holder: Any, path: str, around: Callable[..., Any]) -> None:
    """Has `around` called in place of a function or method, with that as its first argument."""
    with contextlib.suppress(AttributeError, TypeError, KeyError):
        *parents, name = path.split(".")
        holder = functools.reduce(getattr, parents, holder)
        found = vars(holder)[name]
        original = found.__func__ if isinstance(found, classmethod) else found

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return around(original, *args, **kwargs)

        # A built-in function does not become a method when a class keeps it, and a wrapper would.
        is_built_in = isinstance(found, BuiltinFunctionType)
        made: Any = staticmethod(wrapper) if is_built_in else wrapper
        setattr(holder, name, classmethod(wrapper) if isinstance(found, classmethod) else made)


def wrap_on_import(module: str, path: str, around: Callable[..., Any]) -> None:
    if module in sys.modules:
        wrap(sys.modules[module], path, around)
    else:
        import_hooks.setdefault(module, []).append(lambda loaded: wrap(loaded, path, around))


def imported(module: ModuleType) -> None:
    """A hook for `*.NAME` is for a module of that name in any package."""
    name = module.__name__
    for hook in import_hooks.pop(name, []) + import_hooks.get("*." + name.rpartition(".")[2], []):
        hook(module)
