"""Makes pip look for each package where uv would.

pip itself is given no index. So if a later pip bypasses these patches, it finds nothing.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

JSON = "application/vnd.pypi.simple.v1+json"
ACCEPT = f"{JSON}, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01"
NOT_FOUND, UNAUTHORIZED = 404, (401, 403)


def of_pip(module: str) -> Any:
    return importlib.import_module(f"pip.{module}")


def shown(url: str) -> str:
    """The address without its credentials."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


class Rules:
    def __init__(self, rules: dict[str, Any]) -> None:
        self.rules = rules
        pypi = of_pip("_internal.models.index").PyPI.simple_url
        self.indexes = [{**index, "url": index["url"] or pypi} for index in rules["indexes"]]
        marker = of_pip("_vendor.packaging.markers").Marker
        self.pins = {
            pin["package"]: pin["index"]
            for pin in rules["pins"]
            if not pin["marker"] or marker(pin["marker"]).evaluate()
        }
        # uv discards a lock file that names an index which is not configured.
        known = {shown(url or pypi) for url in rules["defined"]}
        locked = rules["locked"]
        if rules["keeps_lock"] or all(shown(it["url"]) in known for it in locked.values()):
            self.pins.update(locked)

    @functools.lru_cache(maxsize=None)  # noqa: B019, UP033
    def pages(self, session: Any, name: str) -> list[str]:
        """The pages whose files are candidates."""
        indexes = [self.pins[name]] if name in self.pins else self.indexes
        found = []
        for index in indexes:
            page = f"{index['url'].rstrip('/')}/{name}/"
            if not session.is_secure_origin(of_pip("_internal.models.link").Link(page)):
                sys.exit(f"{shown(page)} is not HTTPS; name its host with --allow-insecure-host")
            if len(indexes) == 1 or self.has_page(session, index, page):
                found.append(page)
                if self.rules["first_index"]:
                    break
        return found

    def has_page(self, session: Any, index: dict[str, Any], page: str) -> bool:
        """An index that fails may have the package, so the next is not asked in its place."""
        status = get(session, page).status_code
        passed_over = index["ignored_errors"] if self.rules["first_index"] else UNAUTHORIZED
        if status not in (200, NOT_FOUND, *passed_over):
            remedy = "give its address with credentials in UV_INDEX or your uv.toml"
            sys.exit(
                f"{shown(page)} answered {status}; "
                + (remedy if status in UNAUTHORIZED else "try again later")
            )
        return bool(status == 200)

    def old_enough(self, session: Any, page: str, candidates: list[Any]) -> list[Any]:
        """As in uv, a file without a date is too new."""
        response = get(session, page)
        is_json = response.headers.get("content-type", "").startswith(JSON)
        files = response.json()["files"] if is_json else []
        limit = self.rules["exclude_newer"]
        kept = {it["filename"] for it in files if (it.get("upload-time") or limit)[:19] < limit}
        if candidates and not kept:
            print(f"{shown(page)} has no file dated before {limit}", file=sys.stderr)
        return [candidate for candidate in candidates if candidate.link.filename in kept]


def get(session: Any, page: str) -> Any:
    try:
        return session.get(page, headers={"Accept": ACCEPT})
    except Exception as error:
        # The error's own text may hold the credentials.
        sys.exit(f"cannot reach {shown(page)} ({type(error).__name__}); check the address")


def apply(given: dict[str, Any]) -> None:
    rules = Rules(given)
    collector = of_pip("_internal.index.collector").LinkCollector
    collect_sources = collector.collect_sources

    def collect(self: Any, project_name: str, candidates_from_page: Callable[[Any], Any]) -> Any:
        name = of_pip("_vendor.packaging.utils").canonicalize_name(project_name)
        pages = rules.pages(self.session, name)

        def candidates(link: Any) -> Any:
            found = candidates_from_page(link)
            is_dated = given["exclude_newer"] and link.url in pages
            return rules.old_enough(self.session, link.url, found) if is_dated else found

        scope = Scope(pages, [] if name in rules.pins else self.find_links)
        return collect_sources(collector(self.session, scope), project_name, candidates)

    collector.collect_sources = collect


class Scope:
    """Stands in for pip's SearchScope, for one package."""

    def __init__(self, pages: list[str], find_links: list[str]) -> None:
        self.pages, self.find_links = pages, find_links

    def get_index_urls_locations(self, _name: str) -> list[str]:
        return self.pages
