"""Runs the readers that the arguments start with the sensor, and checks what it reports."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

SENSOR = Path(__file__).resolve().parents[3] / "crates/audit/src/sensor"
USUAL = "{\t\t" + " " * 19 + '"id": 1, "status": "ok", "data": [{"id": 1}]}'
FOLDER = "{id:uuid,children:[{id:uuid,children:[]}]}"
VALIDATED = '{state:"open",size:integer,folder:' + FOLDER + ",link:uri,next:null}"
SHAPES = {
    "nested": "{owner:{profile:{name:string}},price:number}",
    "list_for_object": "[{title:string}]",
    "object_for_list": "{data:{owner:string}}",
    "iterated": "{rows:[{size:number}]}",
    "insists_on_list": "[{label:string}]",
    "compared": '{status:"FOUND",kind:?}',
    "compared_with_variable": '{teams:[{color:"blue",size:number}]}',
    "looked_up": '{kind:"text",mode:"a"}',
    "polled": '{state:"ready"}',
    "member": '{me:"sample",owners:["sample"]}',
    "read_further": "{offset:{left:number}}",
    "paging": "{errors:[]}",
    "tree": "{children:[{children:[]}]}",
    "map": "{pages:{sample:{title:string}}}",
    "date": "{seen:date-time}",
    "passed_on": "{}",
    "program": "{devices:[{udid:string}]}",
    "validated": VALIDATED,
    "validated_list": "[string]",
    "validated_by_json_schema": '{tags:["a"]}',
    "generated_client": '[{pet_id:string,kind:"cat"}]',
}
SIGNALS = {
    "evaluator": "'evaluated'",
    "pattern": "pat+ern",
    "exception": "caught here",
    "variable": "SERVICE_URL",
}


def brief(schema):
    if choices := schema.get("examples") or schema.get("enum"):
        return json.dumps(choices[0])
    if schema.get("type") == "object":
        fields = (f"{name}:{brief(schema['properties'][name])}" for name in schema["required"])
        return "{" + ",".join(fields) + "}"
    if schema.get("type") == "array":
        return "[]" if schema.get("maxItems") == 0 else f"[{brief(schema['items'])}]"
    return schema.get("format", schema.get("type", "?"))


def read():
    with socket.create_connection(("127.0.0.1", port)) as connection:
        return json.load(connection.makefile())


with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
variables = {
    "NODE_OPTIONS": f'--require "{SENSOR}/node/main.cjs"',
    "PYTHONPATH": f"{SENSOR}/python",
    "PYTHONDONTWRITEBYTECODE": "1",
    "MCP_ASSAY_SENSOR_PORTS": f"{port}+1",
}
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
failures = []
with subprocess.Popen(sys.argv[1:], env=os.environ | variables, **pipes) as process:
    names = process.stdout.readline().split()
    assert names and read()["code"], "the start has run code"
    for name in names:
        print(json.dumps([name, USUAL]), file=process.stdin)
        ending, reading = process.stdout.readline().strip(), read()
        if name == "signals":
            expected = SIGNALS | ({"sql": "select ?"} if sys.argv[-1].endswith(".py") else {})
            seen = reading["signals"]
            is_right = all(
                any(it[0] == kind and text in it[1] for it in seen)
                for kind, text in expected.items()
            )
            is_right &= any(file["ran"] for file in reading["code"])
        else:
            seen = brief(reading["answers"][-1]["schema"]) if reading["answers"] else None
            is_right = seen == SHAPES[re.sub(r"_(\d|built|spread|text)$", "", name)]
        if ending != "done" or not is_right:
            failures.append(f"{name}: {seen} {ending}")
sys.exit("\n".join(failures) or None)
