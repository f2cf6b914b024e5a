"""The dashboard and the API's reference, with everything that they load."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from nextclose.app.api.responses import JSON, conditional
from nextclose.app.replies import encode
from nextclose.words import catalogue

WEB = Path(__file__).parent.parent / "web"
# Python asks Windows' registry, where .js is often plain text, which no browser runs as a module.
_MEDIA_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'{styles}; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def serve_pages(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return _page("index.html", _POLICY.format(styles=""))

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return _page("docs.html", _POLICY.format(styles=" 'unsafe-inline'"))  # Swagger UI sets styles inline

    @app.get("/static/words.json", include_in_schema=False)
    async def words(request: Request) -> Response:
        return conditional(encode(catalogue()), JSON, request.headers.get("if-none-match", ""), 0)

    app.mount("/static/swagger", _Static(directory=str(files("fastapi_offline") / "static")))
    app.mount("/static", _Static(directory=WEB))


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Their names never change, so a browser must ask whether an upgrade has replaced them.
        response.headers["Cache-Control"] = "no-cache"
        if response.status_code != 304 and (media_type := _MEDIA_TYPES.get(Path(path).suffix)):
            response.headers["Content-Type"] = media_type
        return response


def _page(name: str, policy: str) -> FileResponse:
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache"}
    return FileResponse(WEB / name, headers=headers, media_type="text/html")
