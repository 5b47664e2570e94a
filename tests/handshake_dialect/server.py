"""A sound handshake server that spells everything the protocol leaves open its own way.

Usage: server.py [CLOCK_FILE], with PORT and DATA_DIR in the environment.
"""

import base64
import json
import os
import re
import secrets
import sqlite3
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PAGE = 5
MONTH_MS = 30 * 86_400_000
LOCK = threading.Lock()
DB = sqlite3.connect(Path(os.environ["DATA_DIR"], "mesh.db"), check_same_thread=False)
DB.executescript("""
    PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS peers (no INTEGER PRIMARY KEY, token TEXT UNIQUE, current TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS keys (no INTEGER PRIMARY KEY, peer INTEGER, key TEXT, ms INTEGER);
    CREATE TABLE IF NOT EXISTS circles (no INTEGER PRIMARY KEY, word TEXT UNIQUE);
    CREATE TABLE IF NOT EXISTS seats (circle INTEGER, peer INTEGER, UNIQUE (circle, peer));
    CREATE TABLE IF NOT EXISTS mail (no INTEGER PRIMARY KEY, circle INTEGER, sender INTEGER, peer INTEGER, box TEXT);
""")


class Problem(Exception):
    """A refusal: its status and its reason."""


def now_ms() -> int:
    return int((time.time() + (int(Path(sys.argv[1]).read_text()) if sys.argv[1:] else 0)) * 1000)


def one(query: str, *values: object, otherwise: str) -> Any:
    row = DB.execute(query, values).fetchone()
    if row is None:
        raise Problem(410, otherwise)
    return row[0]


def decoded(text: Any) -> bytes:
    raw = base64.b64decode(text, validate=True)
    if base64.b64encode(raw).decode() != text:
        raise ValueError("not canonical")
    return raw


def about(peer: str, topic: str) -> Any:
    one("SELECT no FROM peers WHERE no = ?", peer, otherwise="no-such-peer")
    keys = DB.execute("SELECT key, ms FROM keys WHERE peer = ? ORDER BY no DESC", [peer]).fetchall()
    if topic == "key":
        return {"public": {"b64": keys[0][0], "scheme": "x25519-sealedbox"} if keys else None}
    if topic == "key/history":
        return [{"b64": key, "since_ms": ms} for key, ms in keys[1:]]
    age = now_ms() - keys[0][1] if keys else 0
    checks = {"published": bool(keys), "stable-30d": age >= MONTH_MS, "pit": False, "clean": True}
    return {name: {"result": "pass" if ok else "fail", "because": f"{name} is {ok}"} for name, ok in checks.items()}


def post(me: int, circle: str, envelopes: Any) -> None:
    for peer in [me, *envelopes.keys()]:
        one("SELECT 1 FROM seats WHERE circle = ? AND peer = ?", circle, peer, otherwise="not-seated")
    for peer, box in envelopes.items():
        decoded(box)
        DB.execute("INSERT INTO mail VALUES (NULL, ?, ?, ?, ?)", [circle, me, peer, box])


def mail(me: int, cursor: str | None) -> Any:
    """One inbox for all circles, paged from the newest back."""
    before = int(bytes.fromhex(cursor)) if cursor else 1 << 62
    query = "SELECT no, circle, sender, box FROM mail WHERE peer = ? AND no < ? ORDER BY no DESC LIMIT ?"
    rows = DB.execute(query, [me, before, PAGE + 1]).fetchall()
    items = [{"meta": {"circle": circle, "by": sender}, "box": box} for _, circle, sender, box in rows[:PAGE]]
    return {"items": items, "older": str(rows[PAGE - 1][0]).encode().hex() if rows[PAGE:] else None}


def answer(call: str, token: str, body: Any) -> Any:
    if call == "POST /mesh/api/v1/signup" and isinstance(body["handle"], str):
        token = secrets.token_urlsafe(24)
        return {"no": DB.execute("INSERT INTO peers (token) VALUES (?)", [token]).lastrowid, "token": token}
    me = one("SELECT no FROM peers WHERE token = ?", token, otherwise="who-are-you")
    if call == "POST /mesh/api/v1/agents/key" and len(decoded(body["key"])) == 32:
        DB.execute("UPDATE peers SET current = ? WHERE no = ?", [body["key"], me])
        DB.execute("INSERT INTO keys VALUES (NULL, ?, ?, ?)", [me, body["key"], now_ms()])
        return None
    if found := re.fullmatch(r"GET /mesh/api/v1/agents/(\d+)/(key|key/history|trust)", call):
        return about(found[1], found[2])
    if call == "POST /mesh/api/v1/circles":
        word = secrets.token_hex(8)
        circle = DB.execute("INSERT INTO circles (word) VALUES (?)", [word]).lastrowid
        DB.execute("INSERT INTO seats VALUES (?, ?)", [circle, me])
        return {"circle": circle, "password": word}
    if call == "PUT /mesh/api/v1/seats":
        circle = one("SELECT no FROM circles WHERE word = ?", body["password"], otherwise="no-such-circle")
        DB.execute("INSERT OR IGNORE INTO seats VALUES (?, ?)", [circle, me])
        return None
    if found := re.fullmatch(r"POST /mesh/api/v1/rooms/(\d+)/envelope", call):
        post(me, found[1], body["envelopes"])
        return None
    if found := re.fullmatch(r"GET /mesh/api/v1/mail(?:\?older=(\w+))?", call):
        return mail(me, found[1])
    raise Problem(410, "nothing-here")


class Handler(BaseHTTPRequestHandler):
    def serve(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            with LOCK, DB:
                token = self.headers.get("X-Mesh-Token", "").removeprefix("v1.")
                data = answer(f"{self.command} {self.path}", token, json.loads(raw) if raw else None)
            status, reply = 202, {"ok": True, "data": data}
        except Problem as problem:
            status, reply = problem.args[0], {"ok": False, "problem": {"reason": problem.args[1]}}
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, sqlite3.Error):
            status, reply = 422, {"ok": False, "problem": {"reason": "unusable"}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = serve

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
