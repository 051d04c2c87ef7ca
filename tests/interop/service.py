"""A REST service, mapped to the names that the conformance suite expects."""

import base64
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

PIXEL = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")

stock = {"quantity": 0}


async def stock_level(request: Request) -> Response:
    if request.method == "POST":
        stock.update(await request.json())
    return JSONResponse(stock)


app = Starlette(
    routes=[
        Route("/text", PlainTextResponse("This is a simple text response for testing.")),
        Route("/image", Response(PIXEL, media_type="image/png")),
        Route("/audio", Response(b"RIFF\x04\0\0\0WAVE", media_type="audio/wav")),
        Route("/error", PlainTextResponse("This tool fails on purpose.", 500)),
        Route("/data/{id}", lambda request: JSONResponse({"id": request.path_params["id"]})),
        Route("/stock", stock_level, methods=["GET", "POST"]),
    ]
)


def tool(name: str, path: str) -> dict[str, Any]:
    return {"name": name, "description": f"Gets {path}.", "request": {"path": path}}


def resource(name: str, uri: str, path: str, **more: str) -> dict[str, Any]:
    return {**tool(name, path), "uri": uri, **more}


OFFER = {
    "tools": [
        tool("test_simple_text", "/text"),
        tool("test_image_content", "/image"),
        tool("test_audio_content", "/audio"),
        tool("test_error_handling", "/error"),
        tool("test_logging_tool", "/text"),
        tool("test_streaming_elicitation", "/text"),
        {
            "name": "set_stock",
            "description": "Sets the quantity in stock.",
            "request": {"method": "POST", "path": "/stock"},
            "arguments": [{"name": "quantity", "type": "integer", "required": True}],
            "confirm": True,
        },
    ],
    "resources": [
        resource("text", "test://static-text", "/text", mimeType="text/plain"),
        resource("binary", "test://static-binary", "/image", mimeType="image/png"),
        resource("data", "test://template/{id}/data", "/data/{id}"),
        resource("watched", "test://watched-resource", "/stock", poll="100ms"),
    ],
}
