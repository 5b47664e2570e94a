"""A faithful notebook server that shares no code with sealcheck. Usage: server.py DIALECT [CLOCK_FILE]."""

import base64
import hashlib
import json
import os
import re
import sqlite3
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from dialects import DIALECTS, Answer, Json, Stored, Tip

HOUR, DAY = 3600, 86400
HEX64 = r"[0-9a-f]{64}"
DIALECT = DIALECTS[sys.argv[1]]

lock = threading.Lock()
db = sqlite3.connect(Path(os.environ["DATA_DIR"], "notebooks.db"), check_same_thread=False, isolation_level=None)
db.executescript("""
    pragma journal_mode = wal; pragma synchronous = off;
    create table if not exists books (id primary key, reader, writer, address, at);
    create table if not exists notes (book, sequence, id, fields, digest, at, primary key (book, sequence));
    create index if not exists notes_by_time on notes (at);
""")


class RefusedError(Exception):
    """Its one argument is the reason."""


def require(condition: object, reason: str = "invalid") -> None:
    if not condition:
        raise RefusedError(reason)


def fits(pattern: str, value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value) is not None


def now() -> float:
    return time.time() + sum(int(Path(clock).read_text()) for clock in sys.argv[2:])


def below(limit: int, rows: str, *arguments: object) -> None:
    require(db.execute(f"select count(*) from {rows}", arguments).fetchone()[0] < limit, "full")


def unique_members(members: list[tuple[str, Any]]) -> Json:
    require(len(dict(members)) == len(members))
    return dict(members)


def parsed(body: bytes, *keys: str) -> Json:
    fields: Json = json.loads(body, object_pairs_hook=unique_members)
    require(isinstance(fields, dict) and sorted(fields) == sorted(keys))
    return fields


def decoded_length(text: str) -> int:
    data = base64.b64decode(text)
    require(base64.b64encode(data).decode() == text)
    return len(data)


def tip_of(book: str) -> Tip:
    last = db.execute("select sequence, digest from notes where book = ? order by sequence desc", (book,)).fetchone()
    return Tip(*last) if last else Tip(0, "0" * 64)


def notes_where(condition: str, *arguments: object) -> list[Stored]:
    rows = db.execute(f"select fields, digest from notes where {condition}", arguments)
    return [Stored(json.loads(fields), digest) for fields, digest in rows]


def create(body: bytes, address: str) -> Answer:
    fields = parsed(body, "id", "read_hash", "write_hash")
    book, reader, writer = fields["id"], fields["read_hash"], fields["write_hash"]
    require(fits(DIALECT.notebook_id, book) and fits(HEX64, reader) and fits(HEX64, writer) and reader != writer)
    require(not db.execute("select 1 from books where id = ?", (book,)).fetchone(), "taken")
    below(256, "books")
    below(50, "books where at > ?", now() - DAY)
    below(5, "books where at > ? and address = ?", now() - DAY, address)
    db.execute("insert into books values (?, ?, ?, ?, ?)", (book, reader, writer, address, now()))
    return DIALECT.created(book)


def append(book: str, body: bytes) -> Answer:
    fields = parsed(body, "version", "id", "sequence", "previous_hash", "nonce", "ciphertext")
    require(type(fields["version"]) is int and fields["version"] == 1 and type(fields["sequence"]) is int)
    require(fits(DIALECT.entry_id, fields["id"]) and fits(HEX64, fields["previous_hash"]))
    require(decoded_length(fields["nonce"]) == 12 and decoded_length(fields["ciphertext"]) >= 16)
    require(decoded_length(fields["ciphertext"]) <= 8192, "oversized")
    tip = tip_of(book)
    for namesake in notes_where("book = ? and id = ?", book, fields["id"]):
        require(namesake.fields == fields, "taken")
        return DIALECT.receipt(namesake, tip, is_retry=True)
    require(Tip(fields["sequence"] - 1, fields["previous_hash"]) == tip, "head_conflict")
    require(tip.height < 1000, "full")
    below(60, "notes where book = ? and +at > ?", book, now() - HOUR)
    below(10000, "notes where at > ?", now() - DAY)
    canonical = json.dumps({**fields, "notebook_id": book}, sort_keys=True, separators=(",", ":"))
    note = Stored(fields, hashlib.sha256(canonical.encode()).hexdigest())
    row = (book, fields["sequence"], fields["id"], json.dumps(fields), note.digest, now())
    db.execute("insert into notes values (?, ?, ?, ?, ?, ?)", row)
    return DIALECT.receipt(note, tip_of(book), is_retry=False)


def read(book: str, query: dict[str, list[str]]) -> Answer:
    after, limit = int(query.get("after", ["0"])[0]), int(query.get("limit", ["100"])[0])
    require(after >= 0 and 1 <= limit <= 100)
    notes = notes_where("book = ? and sequence > ? order by sequence limit ?", book, after, limit)
    return DIALECT.page(notes, tip_of(book))


class Handler(BaseHTTPRequestHandler):
    def route(self, body: bytes) -> Answer:
        path, _, query = self.path.partition("?")
        notebooks, is_post = f"{DIALECT.base}/v1/notebooks", self.command == "POST"
        if path == "/":
            return 200, {"api": {"create": {"method": "POST", "url": f"http://{self.headers['Host']}{notebooks}"}}}
        if path == notebooks and is_post:
            return create(body, self.client_address[0])
        route = re.fullmatch(f"{notebooks}/([^/]+)(/notes)?", path)
        token = re.fullmatch(f"Bearer ({HEX64})", self.headers.get("Authorization", ""))
        if not route or not token:
            raise RefusedError("unknown")
        book, holder = route[1], DIALECT.fingerprint(token[1])
        holders = db.execute("select writer, reader from books where id = ?", (book,)).fetchone() or ()
        require(holder in holders[: 1 if is_post else 2] and (route[2] or not is_post), "unknown")
        if is_post:
            return append(book, body)
        return read(book, parse_qs(query)) if route[2] else DIALECT.metadata(book, tip_of(book))

    def answer(self) -> None:
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with lock:
                status, reply = self.route(body)
        except RefusedError as refusal:
            status, reply = DIALECT.refusal(refusal.args[0])
        except (ValueError, TypeError, OverflowError, RecursionError):
            status, reply = DIALECT.refusal("invalid")
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer


class Server(ThreadingHTTPServer):
    request_queue_size = 128


Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
