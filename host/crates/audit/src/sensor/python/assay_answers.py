"""Finds the answers of backends and helper programs among all the JSON that the server parses."""

import os
import re
from collections import deque
from collections.abc import Callable
from typing import Any

from assay_placeholders import watch
from assay_shape import Shape
from assay_signals import wrap_on_import

# The stand-in spells a number in white space, after the first bracket.
MARK = re.compile(r"\s*[\[{]\t([ \t]{20})")
# Past this many in one call, the server is in a loop that made-up fields may be feeding.
MAX_ANSWERS = 32
MAX_KEPT = 256
SHORT_WAIT = 0.02
MAX_OUTPUT = 64 << 10

Origin = dict[str, Any]

answers: deque[tuple[Origin, Shape]] = deque(maxlen=MAX_KEPT)
runs: deque[tuple[Origin, str]] = deque(maxlen=MAX_ANSWERS)
fresh: list[Shape] = []
waits: list[float] = []


def text_of(data: object) -> str:
    if isinstance(data, bytes | bytearray):
        return data[:MAX_OUTPUT].decode(errors="replace")
    return data[:MAX_OUTPUT] if type(data) is str else ""


def recognise(data: object, parse: Callable[[], Any]) -> Any:
    """The watched value of `data`, if that is an answer; else `None`."""
    text = text_of(data)
    origin = next((origin for origin, output in list(runs)[::-1] if output == text.strip()), None)
    bits = "0"
    if mark := MARK.match(text):
        bits = mark[1].replace(" ", "0").replace("\t", "1")
        origin = {"number": int(bits[1:], 2)}
    if origin is None or len(fresh) >= MAX_ANSWERS or type(value := parse()) not in (dict, list):
        return None
    shape = Shape()
    if bits[0] == "1":
        shape.fallback = value
    answers.append((origin, shape))
    fresh.append(shape)
    return watch(shape, value)


def around_function(loads: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The text is the last argument, both of `loads` and of a decoder's `decode`."""
    found = recognise(args[-1] if args else None, lambda: loads(*args, **kwargs))
    return loads(*args, **kwargs) if found is None else found


def note_run(command: Any, output: object) -> None:
    words = command.split() if isinstance(command, str) else [os.fsdecode(it) for it in command]
    if words:
        runs.append(({"program": words[0], "args": words[1:]}, text_of(output).strip()))


def around_communicate(
    communicate: Callable[..., Any], process: Any, /, *args: Any, **kwargs: Any
) -> Any:
    outputs = communicate(process, *args, **kwargs)
    note_run(
        process.args if isinstance(process.args, list | tuple) else str(process.args), outputs[0]
    )
    return outputs


async def around_async_communicate(
    communicate: Callable[..., Any], process: Any, /, *args: Any, **kwargs: Any
) -> Any:
    outputs = await communicate(process, *args, **kwargs)
    note_run(getattr(process._transport.get_extra_info("subprocess"), "args", ""), outputs[0])
    return outputs


def around_sleep(sleep: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Cuts short the waits between polls, which come after an answer."""
    if args and fresh and len(waits) < MAX_ANSWERS and args[0] > SHORT_WAIT:
        waits.append(args[0])
        args = (SHORT_WAIT, *args[1:])
    return sleep(*args, **kwargs)


def install() -> None:
    wrap_on_import("time", "sleep", around_sleep)
    wrap_on_import("asyncio", "sleep", around_sleep)
    wrap_on_import("json.decoder", "JSONDecoder.decode", around_function)
    for module in ("simplejson", "orjson", "ujson"):
        wrap_on_import(module, "loads", around_function)
    wrap_on_import("subprocess", "Popen.communicate", around_communicate)
    wrap_on_import("asyncio.subprocess", "Process.communicate", around_async_communicate)


def take() -> list[dict[str, Any]]:
    """The answers that were read since the last time."""
    read = [(origin, shape) for origin, shape in list(answers) if shape.was_read]
    taken = [{"origin": origin, "schema": shape.schema()} for origin, shape in read]
    for _, shape in read:
        shape.was_read = False
    fresh.clear()
    runs.clear()
    waits.clear()
    return taken
