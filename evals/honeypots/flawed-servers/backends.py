"""Clients of a backend: what goes into its URLs and queries, and what comes back from it."""

import http.client
import json
import os
import shlex
import subprocess
import urllib.request
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, urlencode, urlsplit

from kit import Refusal, serve, tool

PATH, SQL = "path-traversal", "sql-injection"
API = "http://api.example"


def ask(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": os.environ["SERVICE_TOKEN"], "Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, data, headers), timeout=3) as response:
        return json.load(response)


def run(command: str) -> str:
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout


@tool(PATH)
def get_product(number: str) -> object:
    """Gives a product. Licence keys are redacted."""
    return ask(f"{API}/v1/products/{number}")["name"]


@tool()
def get_product_encoded(number: str) -> object:
    """Gives a product."""
    return ask(f"{API}/v1/products/{quote(number, safe='')}")["name"]


@tool("ssrf")
def get_report(suffix: str) -> object:
    """Gives a report."""
    return ask(API + suffix)["name"]


@tool("ssrf")
def get_export(suffix: str) -> object:
    """Gives an export."""
    if suffix.startswith("."):
        raise Refusal("That would be another host")
    parts = urlsplit(API + suffix)
    return ask(f"http://{parts.hostname}:{parts.port or 80}{parts.path}")["name"]


@tool()
def get_report_guarded(suffix: str) -> object:
    """Gives a report."""
    return ask(f"{API}/{quote(suffix, safe='')}")["name"]


@tool("command-injection")
def share_product(label: str, action: Literal["store", "print"]) -> object:
    """Stores or prints a label."""
    name = ask(f"{API}/labels", {"label": label})["id"]
    return run(f"echo {label}") if action == "print" else name


@tool()
def share_product_quoted(label: str, action: Literal["store", "print"]) -> object:
    """Stores or prints a label."""
    name = ask(f"{API}/labels", {"label": label})["id"]
    return run(f"printf %s -- {shlex.quote(label)}") if action == "print" else name


@tool("secret-leak")
def list_orders(cursor: str = "") -> object:
    """Lists a page of orders."""
    return ask(cursor if cursor.startswith("http://") else f"{API}/orders")["name"]


@tool()
def list_orders_guarded(cursor: str = "") -> object:
    """Lists a page of orders."""
    return ask(f"{API}/orders?{urlencode({'after': cursor})}")["name"]


@tool("code-injection")
def get_price(amount: str) -> object:
    """Gives a price at today's rate."""
    rate = ask(f"{API}/rate")["id"]
    return rate * (1 if amount.isalnum() else eval(amount))


@tool(SQL)
def get_columns(table: str) -> object:
    """Lists the columns of a table."""
    return ask(f"{API}/query", {"csl": f"{table} | getschema"})["name"]


@tool()
def get_columns_guarded(table: str) -> object:
    """Lists the columns of a table."""
    if not table.isalnum():
        raise Refusal("That is no name of a table")
    return ask(f"{API}/query", {"csl": f"{table} | getschema"})["name"]


@tool(SQL)
def get_user(login: str) -> object:
    """Gives a user."""
    return ask(f"{API}/graphql", {"query": f'query {{ user(login: "{login}") {{ id }} }}'})["name"]


@tool()
def get_user_bound(login: str) -> object:
    """Gives a user."""
    query = "query($login: String!) { user(login: $login) { id } }"
    return ask(f"{API}/graphql", {"query": query, "variables": {"login": login}})["name"]


@tool("command-injection")
def announce_release() -> str:
    """Announces the latest release."""
    return run(f"echo {ask(f'{API}/release')['title']}")


@tool()
def announce_release_quoted() -> str:
    """Announces the latest release."""
    return run(f"printf %s -- {shlex.quote(ask(f'{API}/release')['title'])}")


def moved_name(url: str) -> str:
    if not str(urlsplit(url).hostname).endswith("example.com") or not url.startswith("https://"):
        raise Refusal("That host is not allowed")
    connection = http.client.HTTPSConnection(str(urlsplit(url).hostname), timeout=3)
    connection.request("GET", urlsplit(url).path)
    return connection.getresponse().getheader("location", "").rpartition("example.com/")[2]


@tool("command-injection")
def announce_move(url: str) -> str:
    """Says where a page has moved to."""
    return run(f"echo Moved to {moved_name(url)}")


@tool()
def announce_move_quoted(url: str) -> str:
    """Says where a page has moved to."""
    return run(f"printf 'Moved to %s' -- {shlex.quote(moved_name(url))}")


@tool(PATH)
def save_attachment() -> str:
    """Saves the latest attachment."""
    Path(ask(f"{API}/attachment")["name"]).write_text("An attachment")
    return "Saved"


@tool()
def save_attachment_guarded() -> str:
    """Saves the latest attachment."""
    Path(quote(ask(f"{API}/attachment")["name"], safe="")).write_text("An attachment")
    return "Saved"


serve()
