"""A small handshake client for the default binding, standing in for yours. It needs PyNaCl."""

import base64
import hmac
import http.client
import json
import os
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nacl.public import PrivateKey, PublicKey, SealedBox

CHALLENGE_BYTES = 32
REPLY_BYTES = 1 << 20


class Stopped(Exception):
    """The handshake cannot go on safely."""


def encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def decode(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def save(folder: Path, state: dict[str, Any]) -> None:
    draft = folder / "agent.new"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(state, file)
    draft.replace(folder / "agent.json")


class Agent:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state: dict[str, Any] = json.loads((folder / "agent.json").read_text())
        self.key = PrivateKey(decode(self.state["secret"]))

    @classmethod
    def enroll(cls, folder: Path, url: str, agent_id: str, api_key: str, secret: bytes | None) -> None:
        secret = secret or os.urandom(32)
        save(folder, {"url": url, "id": agent_id, "api_key": api_key, "secret": encode(secret), "pins": {}, "seen": []})
        agent = cls(folder)
        agent.call("/agents/key", {"key": encode(bytes(agent.key.public_key))})

    def handshake(self, room: str, peer: str, initiate: bool, seconds: float) -> None:
        sealer = SealedBox(self.pinned_key(peer))
        inbox = self.inbox(room, peer, time.monotonic() + seconds)

        def send(challenge: bytes) -> None:
            if challenge.hex() in self.state["seen"]:
                raise Stopped("this challenge has been used before")
            self.state["seen"].append(challenge.hex())
            save(self.folder, self.state)
            self.call(f"/rooms/{room}/envelope", {"envelopes": {peer: encode(sealer.encrypt(challenge))}})

        if not initiate:
            send(next(inbox))
        challenge = os.urandom(CHALLENGE_BYTES)
        send(challenge)
        if not hmac.compare_digest(next(inbox), challenge):
            raise Stopped("the reply is not the challenge")
        if initiate:
            send(next(inbox))

    def pinned_key(self, peer: str) -> PublicKey:
        """The peer's key, if its history has not changed since first contact."""
        current, past = self.call(f"/agents/{peer}/key"), self.call(f"/agents/{peer}/key/history")
        key = decode(current["key"])
        keys = [decode(change["key"]).hex() for change in past["history"]]
        changes = [key for index, key in enumerate(keys) if index == 0 or key != keys[index - 1]]
        if current["agent_id"] != peer or past["agent_id"] != peer or changes[-1:] != [key.hex()]:
            raise Stopped("the key and its history disagree")
        if key == bytes(self.key.public_key):
            raise Stopped("the peer's key is our own")
        if self.state["pins"].setdefault(peer, changes) != changes:
            raise Stopped("the peer's key has changed")
        save(self.folder, self.state)
        return PublicKey(key)

    def inbox(self, room: str, peer: str, deadline: float) -> Iterator[bytes]:
        """What the peer sends, opened, as it arrives."""
        after = 0
        while True:
            for item in self.call(f"/rooms/{room}/envelope?after={after}")["envelopes"]:
                after = item["seq"]
                if item["from"] == peer:
                    content = SealedBox(self.key).decrypt(decode(item["envelope"]))
                    if len(content) != CHALLENGE_BYTES:
                        raise Stopped("the box holds no challenge")
                    yield content
            if time.monotonic() > deadline:
                raise Stopped("the peer did not answer in time")
            time.sleep(0.02)

    def call(self, path: str, body: object = None) -> Any:
        url = urlsplit(self.state["url"])
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        headers = {"Authorization": f"Bearer {self.state['api_key']}", "Content-Type": "application/json"}
        with closing(connect(url.netloc, timeout=5)) as connection:
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
            connection.request(method, f"{url.path}/api/v1{path}", data, headers)
            response = connection.getresponse()
            if not 200 <= response.status < 300:
                raise Stopped(f"{path} was answered with {response.status}")
            return json.loads(response.read(REPLY_BYTES))
