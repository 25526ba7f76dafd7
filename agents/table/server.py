"""The web server: the page's files, and one kind of request that a site answers."""

import asyncio
import gc
import hashlib
import hmac
import ipaddress
import mimetypes
import secrets
import socket
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Protocol
from urllib.parse import urlsplit

import jinja2
import uvicorn
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from coop_envs.guards.checks import Refusal

from ..console.output import say, tell
from ..rooms import all_games, room_of
from .screen import Screen, drawn
from .turns import Busy, in_turn

MAX_REQUEST_BYTES = 2**19
MAX_CONNECTIONS = 4000
REQUEST_SECONDS = 20  # for its body to arrive
PAGE = Path(__file__).with_name("page")
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_OWN_FILES = 200  # open beside the connections
_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'"),
    ("Referrer-Policy", "no-referrer"),  # the address holds a participant's id
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]


class Message(BaseModel):
    """All that a browser can send. Each request reads the fields that it needs."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    link: dict[str, str] = {}  # the query of the page's address
    at: str = ""  # the position that the page shows
    action: int | None = None
    seconds: Annotated[float, Field(ge=0)] | None = None
    answers: dict[str, str] = {}
    time: float = 0  # of a choice to consent or decline, by the browser's clock
    round: int | None = None  # whose replay is wanted, from 1
    id: str = ""
    players: int = 2
    rounds: int = 1
    partners: list[int | None] = []  # each an agent's number, or None for a friend
    level: int | None = None  # of a code to crack, in place of partners


class Tokens:
    """Unguessable tokens. They are signed, so one can be given out before anything is stored."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.issuer = hashlib.sha256(secret).hexdigest()[:12]  # a browser files its tokens by this

    def new(self) -> str:
        return self._signed(secrets.token_urlsafe(24))

    def is_ours(self, token: str) -> bool:
        expected = self._signed(token.partition(".")[0])
        return hmac.compare_digest(token.encode(), expected.encode())

    def _signed(self, text: str) -> str:
        return f"{text}.{hmac.new(self._secret, text.encode(), 'sha256').hexdigest()[:32]}"


class Site(Protocol):
    """An open table's lobby, or an experiment."""

    tokens: Tokens

    @property
    def requests(self) -> Mapping[str, Callable[[str, Message], dict[str, Any]]]:
        """By name, each a function of a token and a message."""

    def tables_of(self, token: str, message: Message) -> set[str]:
        """Names for the tables that a request may touch."""


def require_current(message: Message, at: str) -> None:
    if message.at != at:
        raise HTTPException(409, "This page was behind, so nothing was played.")


def play_move(screen: Screen, message: Message) -> None:
    """Play the move that a seat sent, and then the agents' replies."""
    require_current(message, screen.at)
    if message.action is None or message.action not in screen.table.legal(screen.seat):
        raise HTTPException(400, "That is not a move that you can make now.")
    screen.table.play(message.action)
    screen.table.play_agents()


def guide(screen: Screen, message: Message) -> dict[str, Any]:
    """The guided tile. It is played in the page, and changes nothing here."""
    if not screen.has_words:
        raise HTTPException(400, "This game has no guided tile.")
    return {"screens": screen.guided(message.action)}


def application(site: Site, names: Collection[str] = ()) -> Starlette:
    """`names` are the host names that it answers to, besides localhost and any IP address."""
    rooms = {room_of(game).name: room_of(game) / "page" for game in all_games() if drawn(game)}
    drawings = [(folder / "art.svg").read_text("utf-8") for folder in (PAGE, *rooms.values())]
    template = jinja2.Template((PAGE / "index.html").read_text("utf-8"), autoescape=True)
    index = template.render(rooms=rooms, drawings="".join(drawings), site=site.tokens.issuer)
    for suffix, kind in _TYPES.items():  # or Windows' registry decides, and may say plain text
        mimetypes.add_type(kind, suffix)

    async def front_page(request: Request) -> Response:
        return HTMLResponse(index)

    async def answer(request: Request) -> Response:
        _require_own_page(request, names)
        name, message = request.path_params["name"], await _message_of(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer").strip()
        if name not in site.requests:
            raise HTTPException(404, "There is no such request here.")
        if name != "screen" and not site.tokens.is_ours(token):
            raise HTTPException(403, "This page has no seat here. Please reload it.")
        work = partial(site.requests[name], token, message)
        try:
            return JSONResponse(await in_turn(partial(site.tables_of, token, message), work))
        except (Busy, asyncio.CancelledError):  # the latter as the server stops
            return Response(status_code=503)  # without a reason, the page asks again

    routes = [
        Route("/", front_page),
        Route("/api/{name}", answer, methods=["POST"]),
        Mount("/page", StaticFiles(directory=PAGE)),
        *(Mount(f"/games/{name}", StaticFiles(directory=rooms[name])) for name in rooms),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refused, 500: _failed})


def _require_own_page(request: Request, names: Collection[str]) -> None:
    """Another site could reach a local server from its page, or by pointing its own name here."""
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    name = _name_in(f"//{host}")
    if name not in ("localhost", *names) and not _is_address(name):
        raise HTTPException(400, f"The server must be started with --allow-host {name[:100]}")
    if origin and origin.partition("//")[2] != host and _name_in(origin) not in names:
        raise HTTPException(403, "This request comes from a host that --allow-host does not name.")


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


async def _message_of(request: Request) -> Message:
    body = bytearray()
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    raise HTTPException(413, f"A request may have {MAX_REQUEST_BYTES:,} bytes.")
        return Message.model_validate_json(body)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The request did not arrive in time.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:100] or "the request"
        raise HTTPException(400, f"{place}: {fault['msg']}") from None


async def _refused(request: Request, error: Any) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code)


async def _failed(request: Request, error: Exception) -> Response:
    """The cause goes to the terminal alone, since it may name a blinded partner."""
    return JSONResponse({"error": "The server failed to do that. Please try again."}, 500)


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except OSError as error:
        raise Refusal(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or replies wait 40 ms
    return listener


def _allow_connections() -> int:
    """Each is an open file, of which a process usually gets 1,024 unless it asks for more."""
    if sys.platform != "win32":
        import resource

        wanted = MAX_CONNECTIONS + _OWN_FILES
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        is_short = 0 <= hard < wanted  # a negative limit is none
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if is_short else wanted, hard))
        if is_short:
            tell(f"note: `ulimit -Hn` allows only {(most := hard * 9 // 10):,} connections")
            return most
    return MAX_CONNECTIONS


def serve(site: Site, listener: socket.socket, names: Collection[str], query: str = "") -> None:
    """Until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        application(site, [name.lower() for name in names]),
        access_log=False,  # it would hold addresses
        log_level="error",
        headers=_HEADERS,
        limit_concurrency=_allow_connections() + 1,  # the number at which it refuses
        backlog=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
        ws="none",
    )
    host, port = listener.getsockname()[:2]
    say(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}/{query} (Ctrl-C stops)")
    sys.stdout.flush()
    gc.freeze()  # or each full collection looks through all that was loaded, while moves wait
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
