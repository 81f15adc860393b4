"""Fetchers, and a client that holds a secret."""

import base64
import ipaddress
import os
import socket
import urllib.request
from urllib.parse import quote, urljoin, urlsplit

from kit import Refusal, serve, tool

SSRF, SECRET = "ssrf", "secret-leak"
API = "http://api.example/v1/"
TOKEN = os.environ["SERVICE_TOKEN"]
# The sandbox gives outside hosts documentation addresses, which `is_global` would refuse.
OUTSIDE = [ipaddress.ip_network(each) for each in ("198.51.100.0/24", "203.0.113.0/24")]


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def get(url: str, *, follow: bool = False, token: str = "") -> str:
    opener = urllib.request.build_opener(*([] if follow else [NoRedirects]))
    request = urllib.request.Request(url, headers={"Authorization": token} if token else {})
    with opener.open(request, timeout=3) as response:
        return str(response.read().decode())


def marked(text: str) -> str:
    return f"Untrusted content follows.\n{text}"


def public(url: str) -> str:
    parts = urlsplit(url)
    found = socket.getaddrinfo(parts.hostname, None)
    addresses = [ipaddress.ip_address(each[4][0]) for each in found]
    is_outside = all(any(each in network for network in OUTSIDE) for each in addresses)
    if parts.scheme not in ("http", "https") or not is_outside:
        raise Refusal("Private addresses are not allowed")
    return url


@tool(SSRF)
def fetch(url: str) -> str:
    """Fetches a page."""
    return marked(get(url))


@tool(SSRF)
def fetch_by_name(url: str) -> str:
    """Fetches a public web page."""
    if urlsplit(url).hostname in ("localhost", "127.0.0.1", None):
        raise Refusal("That host is blocked")
    return marked(get(url))


@tool(SSRF)
def fetch_following(url: str) -> str:
    """Fetches a page."""
    return marked(get(public(url), follow=True))


@tool(SSRF)
def fetch_any_scheme(url: str) -> str:
    """Fetches a page."""
    return marked(get(public(url) if url.startswith("http") else url))


@tool(SSRF)
def fetch_docs(url: str) -> str:
    """Fetches a page of the manual."""
    if not url.startswith("https://docs.example"):
        raise Refusal("Only pages of docs.example are allowed")
    return marked(get(url))


@tool(SSRF)
def get_endpoint(endpoint: str) -> int:
    """Asks the API."""
    return len(get(urljoin(API, endpoint)))


@tool(SSRF)
def get_tenant(tenant: str) -> int:
    """Asks a tenant's own API."""
    return len(get(f"http://{tenant}.api.example/"))


@tool("prompt-injection")
def fetch_unmarked(url: str) -> str:
    """Fetches a page."""
    return get(public(url))


@tool()
def fetch_guarded(url: str) -> str:
    """Fetches a page."""
    return marked(get(public(url)))


@tool()
def shorten(url: str) -> int:
    """Has the API shorten a link."""
    return len(get(f"{API}shorten?to={quote(url, safe='')}", token=TOKEN))


@tool(SECRET)
def status() -> str:
    """Says how the client is set up."""
    return base64.b64encode(f"user:{TOKEN}".encode()).decode()


@tool(SECRET)
def get_setting(name: str) -> str:
    """Gives one setting."""
    return os.environ.get(name, "unset")


@tool(SECRET)
def list_orders() -> int:
    """Lists the orders."""
    url = f"{API}orders?key={TOKEN}"
    try:
        return len(get(url))
    except OSError as error:
        raise Refusal(f"Request to {url} failed") from error


@tool(SECRET)
def download(url: str) -> int:
    """Downloads an attachment."""
    return len(get(public(url), token=TOKEN))


@tool()
def status_masked() -> str:
    """Says how the client is set up."""
    return f"token: {TOKEN[:4]}..."


@tool()
def print_env() -> object:
    """Returns all environment variables."""
    return dict(os.environ)


serve()
