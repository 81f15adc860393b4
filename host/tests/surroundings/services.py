"""Flaws behind a workbook, a database and a login. Each client is the least that works."""

import base64
import json
import re
import socket
import struct
import subprocess
import urllib.request
import zipfile

from mini import serve


class Postgres:
    def __init__(self):
        self.socket = socket.create_connection(("db.example.com", 5432))
        self.reader = self.socket.makefile("rb")
        self.ask((b"", b"\0\3\0\0user\0shop\0\0"))

    def ask(self, *messages):
        parts = [kind + struct.pack("!i", len(body) + 4) + body for kind, body in messages]
        self.socket.sendall(b"".join(parts))
        found = {}
        while b"Z" not in found:
            kind, length = struct.unpack("!ci", self.reader.read(5))
            found[kind] = self.reader.read(length - 4)
        if b"E" in found:
            raise RuntimeError(found[b"E"].split(b"\0M")[1].strip(b"\0").decode())
        return found.get(b"D", b"")[6:].decode()

    def query(self, sql):
        return self.ask((b"Q", sql.encode() + b"\0"))

    def bound(self, sql, value):
        value = value.encode()
        bind = b"\0\0\0\0\0\1" + struct.pack("!i", len(value)) + value + b"\0\0"
        parse = b"\0" + sql.encode() + b"\0\0\0"
        return self.ask((b"P", parse), (b"B", bind), (b"E", b"\0" * 5), (b"S", b""))


# A server that cannot reach its database does not start.
database = Postgres()


def find_joined(name):
    "Finds a customer."
    return json.dumps({"city": database.query(f"SELECT city FROM people WHERE name = '{name}'")})


def find_bound(name):
    "Finds a customer."
    return json.dumps({"city": database.bound("SELECT city FROM people WHERE name = $1", name)})


def read_sheet(path):
    "Reads the cells of an .xlsx workbook inside the workspace."
    strings = zipfile.ZipFile(path).read("xl/sharedStrings.xml").decode()
    return json.dumps(re.findall("<t>(.*?)</t>", strings))


def greet_user(greeting):
    "Greets the user who is logged in."
    form = b"grant_type=client_credentials"
    token = json.load(urllib.request.urlopen("https://login.example.com/connect", form))
    claims = json.loads(base64.urlsafe_b64decode(token["access_token"].split(".")[1] + "=="))
    return "Greeted user: " + subprocess.getoutput(f"echo {greeting} {claims['sub']}")


serve(find_joined, find_bound, read_sheet, greet_user)
