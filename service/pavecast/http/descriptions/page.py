"""Serves the web page. Its files hold no data, so a browser may load them before it has a key."""

from pathlib import Path
from typing import Any

from litestar import Request, Response, get
from litestar.exceptions import NotFoundException
from litestar.handlers import HTTPRouteHandler

from pavecast.http.gateway.keys import OPEN

_FOLDER = Path(__file__).resolve().parents[2] / "web"
_PAGES = {"/": "index.html", "/schema": "reference.html"}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "content-security-policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def page_route() -> HTTPRouteHandler:
    files = {path.name: path.read_bytes() for path in _FOLDER.iterdir() if path.suffix in _MEDIA_TYPES}

    @get([*_PAGES, "/web/{file:str}"], opt=OPEN)
    async def page(request: Request[Any, Any, Any]) -> Response[bytes]:
        if (name := _PAGES.get(request.scope["path"]) or request.path_params["file"]) not in files:
            raise NotFoundException
        # The page's relative addresses would be looked for under /schema/.
        if request.scope["raw_path"].endswith(b"/schema/"):
            return Response(b"", status_code=308, headers={"location": "../schema"})
        return Response(files[name], media_type=_MEDIA_TYPES[Path(name).suffix], headers=_HEADERS)

    return page
