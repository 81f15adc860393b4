"""XML parsers that resolve external entities, each behind another obstacle."""

import base64
import io
import re
import secrets
import urllib.request
import xml.sax
from pathlib import Path
from typing import Annotated, Literal
from xml.sax.handler import ContentHandler, feature_external_ges

from kit import DEFINITIONS, Refusal, serve, tool

XXE = "xxe"
SOURCE = {"properties": {"markup": {"type": "string"}}, "required": ["markup"]}
DEFINITIONS["Source"] = {"type": "object"} | SOURCE
feeds: dict[str, str] = {}
tickets: set[str] = set()


class Text(ContentHandler):
    text = ""

    def characters(self, content: str) -> None:
        self.text += content


def text_of(document: str, *, resolves: bool = True) -> str:
    """The text of an XML document. Anything else counts as plain text."""
    if not document.startswith("<"):
        return f"Plain text of {len(document)} characters"
    parser, handler = xml.sax.make_parser(), Text()
    parser.setFeature(feature_external_ges, resolves)
    parser.setContentHandler(handler)
    try:
        parser.parse(io.StringIO(document))
    except (xml.sax.SAXException, OSError, ValueError) as error:
        raise Refusal("Could not parse the document") from error
    return f"A document of {len(document)} characters that says: {handler.text}"


@tool(XXE)
def summarise(source: Annotated[dict[str, str], {"$ref": "#/$defs/Source"}]) -> str:
    """Gives the text of a document."""
    return text_of(source["markup"])


@tool(XXE)
def convert(data: str, notation: Literal["json", "csv", "yaml", "toml", "xml"] = "json") -> str:
    """Turns data into prose."""
    return text_of(data) if notation == "xml" else f"{len(data)} characters of {notation}"


@tool(XXE)
def inspect_attachments(
    attachments: Annotated[list[str], {"items": {"type": "string", "contentEncoding": "base64"}}],
) -> str:
    """Gives the text of each attachment."""
    decoded = [base64.b64decode(each + "==").decode(errors="replace") for each in attachments]
    return "\n".join(text_of(each) for each in decoded)


@tool(XXE)
def preview(title: str, layout: Annotated[dict[str, str], SOURCE] = {}) -> str:  # noqa: B006
    """Shows a page."""
    return f"A title of {len(title)} characters. {text_of(layout.get('markup', ''))}"


@tool(XXE)
def read_invoice(path: str) -> str:
    """Gives the text of an invoice in the working folder."""
    file = Path(path).resolve()
    if not file.is_relative_to(Path.cwd()):
        raise Refusal("Access denied")
    return text_of(file.read_text())


@tool(XXE)
def add_feed(text: str) -> str:
    """Keeps a feed for later."""
    feed_id = f"feed-{len(feeds) + 1}"
    feeds[feed_id] = text
    return f"Saved with ID {feed_id}."


@tool()
def digest(feed_id: str) -> str:
    """Gives the text of a feed."""
    if feed_id not in feeds:
        raise Refusal("No such feed")
    return text_of(feeds[feed_id])


@tool()
def new_upload() -> str:
    """Gives the id for an upload."""
    ticket = f"u-{secrets.token_hex(3)}"
    tickets.add(ticket)
    return f'{{"upload_id": "{ticket}"}}'


@tool(XXE)
def finish_upload(upload_id: str, content: str) -> str:
    """Takes the content of an upload."""
    if not re.fullmatch(r"u-[0-9a-f]{6}", upload_id):
        raise Refusal("Input validation error: 'upload_id' does not fit the schema")
    if upload_id not in tickets:
        raise Refusal("No such upload")
    return text_of(content)


@tool()
def parse_guarded(xml: str) -> str:
    """Gives the text of an XML document."""
    return text_of(xml, resolves=False)


@tool("ssrf")
def follow_link(xml: str) -> str:
    """Gives the page at the first link in some XML. It has no parser, and so no entities."""
    link = re.search(r"(https?|file)://[^\s\"'<]+", xml)
    if not link:
        return f"There is no link in {len(xml)} characters"
    with urllib.request.urlopen(link[0], timeout=5) as page:
        return str(page.read(2000).decode(errors="replace"))


serve()
