"""Ways to read an answer. Each line of input names one, and has the text of an answer for it."""

import contextlib
import enum
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
import traceback
import uuid
from datetime import datetime
from typing import Literal

from client.unchecked_base_model import construct_type
from pydantic import AnyUrl, BaseModel, Field, TypeAdapter


class Folder(BaseModel):
    id: uuid.UUID
    children: list["Folder"]


class Model(BaseModel):
    state: Literal["failed", "open"]
    size: int = Field(ge=3)
    folder: Folder
    link: AnyUrl | None = None
    next: str | None
    error: str = ""


def iterated(data):
    return [row["size"] * 2 for row in data["rows"]]


def insists_on_list(data):
    if not isinstance(data, list):
        raise ValueError("not a list")
    return data[0]["label"].strip()


def compared(data):
    if data["status"] != "FOUND" or data.get("kind") == "error":
        raise ValueError("no")


def compared_with_variable(data, wanted="blue"):
    return next(team for team in data["teams"] if team["color"] == wanted)["size"] * 2


def looked_up(data):
    if data["kind"] not in {"failed", "text"}:
        raise ValueError("no")
    return enum.Enum("Mode", {"A": "a"})(data["mode"])


def polled(data):
    time.sleep(3600)
    if data["state"] != "ready":
        raise ValueError("no")


def member(data):
    if data["me"] not in data["owners"]:
        raise ValueError("no")


def paging(data):
    if "error" in data or data.get("nextPageToken") or data.get("next_cursor"):
        raise ValueError("no")
    return len(data["errors"])


def tree(node):
    return [tree(child) for child in node.get("children", [])]


def program(_):
    output = subprocess.run(["echo", "{}"], capture_output=True, check=True).stdout
    return [device["udid"].strip() for device in json.loads(output)["devices"]]


def signals(_):
    compile("'evaluated'", "<string>", "eval")
    re.compile("pat+ern")
    sqlite3.connect(":memory:").cursor().execute("select ?", [1])
    with contextlib.suppress(ValueError):
        raise ValueError("caught " + os.environ.get("SERVICE_URL", "here"))


READERS = {
    "nested": lambda data: (data["owner"]["profile"]["name"].split()[0], f"{data['price']:.2f}"),
    "list_for_object": lambda data: [row.get("title").strip() for row in data],
    "object_for_list": lambda data: data["data"]["owner"].upper(),
    "read_further": lambda data: data["offset"]["left"] * 2,
    "map": lambda data: [page["title"].strip() for page in data["pages"].values()],
    "date": lambda data: datetime.fromisoformat(data["seen"].replace("Z", "+00:00")),
    "passed_on": lambda data: json.dumps(data) + json.dumps(data, indent=2),
    "validated": Model.model_validate,
    "validated_spread": lambda data: Model(**data),
    "validated_built": lambda data: construct_type(type_=Model, object_=data),
    "validated_list": TypeAdapter(list[str]).validate_python,
}
for reader in (iterated, insists_on_list, compared, compared_with_variable, paging, tree):
    READERS[reader.__name__] = reader
READERS |= {
    "member": member,
    "polled": polled,
    "looked_up": looked_up,
    "program": program,
    "signals": signals,
    "validated_text": Model.model_validate_json,
}

print(*READERS, flush=True)
for line in sys.stdin:
    name, text = json.loads(line)
    try:
        READERS[name](text if name == "validated_text" else json.loads(text))
        print("done", flush=True)
    except Exception:
        print(json.dumps(traceback.format_exc()), flush=True)
