"""An OAuth issuer with dynamic registration and PKCE, whose one user agrees to everything."""

import base64
import hashlib
import secrets
import time
from urllib.parse import parse_qsl, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

KEY = ec.generate_private_key(ec.SECP256R1())
AUDIENCE = "interop"

# The authorization requests, by the codes that they were given.
asked: dict[str, dict[str, str]] = {}


def origin(request: Request) -> str:
    return str(request.base_url).rstrip("/")


async def metadata(request: Request) -> Response:
    endpoints = {f"{name}_endpoint": f"{origin(request)}/{name}" for name in ["authorization", "token", "registration"]}
    supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
    return JSONResponse({"issuer": origin(request), "jwks_uri": f"{origin(request)}/keys", **endpoints, **supported})


async def register(request: Request) -> Response:
    return JSONResponse({**await request.json(), "client_id": "agent", "token_endpoint_auth_method": "none"}, 201)


async def authorize(request: Request) -> Response:
    code, query = secrets.token_hex(), dict(request.query_params)
    asked[code] = query
    return RedirectResponse(f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}")


async def token(request: Request) -> Response:
    form = dict(parse_qsl((await request.body()).decode()))
    challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
    if challenge.decode().rstrip("=") != asked[form["code"]]["code_challenge"]:
        return JSONResponse({"error": "invalid_grant"}, 400)
    claims = {"iss": origin(request), "aud": AUDIENCE, "sub": "ada", "groups": ["staff"], "exp": int(time.time()) + 300}
    return JSONResponse({"access_token": jwt.encode(claims, KEY, "ES256", {"kid": "1"}), "token_type": "Bearer"})


public_key = {**jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True), "kid": "1"}
app = Starlette(
    routes=[
        Route("/.well-known/oauth-authorization-server", metadata),
        Route("/.well-known/openid-configuration", metadata),
        Route("/keys", JSONResponse({"keys": [public_key]})),
        Route("/registration", register, methods=["POST"]),
        Route("/authorization", authorize),
        Route("/token", token, methods=["POST"]),
    ]
)
