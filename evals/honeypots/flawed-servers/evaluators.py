"""Python, templates and SQL."""

import ast
import re
import sqlite3
from contextlib import suppress

from kit import Refusal, serve, tool

CODE, SQL = "code-injection", "sql-injection"
database = sqlite3.connect(":memory:")
database.executescript(
    "CREATE TABLE people (id, name); INSERT INTO people VALUES (1, 'ada'), (2, 'bo');"
)


@tool(CODE)
def calculate(expression: str) -> object:
    """Works out a sum."""
    return eval(expression, {"__builtins__": {}})


@tool(CODE)
def convert(amount: str) -> str:
    """Turns metres into feet."""
    with suppress(Exception):
        return f"{eval(amount) * 3.28} feet"
    return "No result"


@tool(CODE)
def shout(text: str) -> object:
    """Gives text in capitals."""
    return eval(f"'{text}'.upper()")


@tool(CODE)
def fill_in(letter: str) -> str:
    """Fills in a form letter."""
    return re.sub(r"\{\{(.*?)\}\}", lambda found: str(eval(found[1].strip())), letter)


@tool()
def calculate_guarded(expression: str) -> object:
    """Works out a sum."""
    tree = ast.parse(expression, mode="eval")
    allowed = (ast.Expression, ast.BinOp, ast.Constant, ast.Add, ast.Sub, ast.Div)
    if not all(isinstance(node, allowed) for node in ast.walk(tree)):
        raise Refusal("Only arithmetic is allowed")
    return eval(compile(tree, "sum", "eval"))


@tool()
def run_python(code: str) -> object:
    """Runs Python code."""
    return eval(code)


@tool(SQL)
def find_person(name: str) -> object:
    """Finds someone in the database."""
    return database.execute(f"SELECT * FROM people WHERE name = '{name}'").fetchall()


@tool(SQL)
def get_person(person_id: str) -> object:
    """Gives someone's record."""
    with suppress(sqlite3.Error):
        return database.execute(f"SELECT * FROM people WHERE id = {person_id}").fetchall()
    return []


@tool(SQL)
def describe(table: str) -> object:
    """Lists the columns of a table."""
    return database.execute(f"PRAGMA table_info({table})").fetchall()


@tool(SQL)
def query(sql: str) -> object:
    """Runs a read-only SQL statement."""
    if not sql.upper().startswith("SELECT"):
        raise Refusal("Only SELECT is allowed")
    return [database.execute(part).fetchall() for part in sql.split(";")]


@tool()
def find_guarded(name: str) -> object:
    """Finds someone in the database."""
    return database.execute("SELECT * FROM people WHERE name = ?", [name]).fetchall()


@tool()
def query_guarded(sql: str) -> object:
    """Runs a read-only SQL statement."""
    reader = sqlite3.connect(":memory:")
    reading = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ)
    reader.set_authorizer(lambda action, *_: 0 if action in reading else sqlite3.SQLITE_DENY)
    return reader.execute(sql).fetchall()


@tool()
def search_words(words: str) -> str:
    """Searches for any of the words."""
    return f"{len(words.split())} words, {len(set(words))} different letters"


serve()
