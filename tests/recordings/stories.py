"""A day in the life of two clients and their server, recorded by mitmproxy."""

import base64
import json
import os
import shlex
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

MITMDUMP = Path(sys.executable).with_name("mitmdump")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(1200):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


@contextmanager
def recording(server, folder):
    """Gives the address of a proxy in front of `server`. Its recording ends up in `traffic.har`."""
    inner, outer = free_port(), free_port()
    (folder / "data").mkdir(parents=True)
    proxy = [MITMDUMP, "--mode", f"reverse:http://127.0.0.1:{inner}", "--listen-host", "127.0.0.1", "-p", str(outer)]
    proxy += ["--set", f"hardump={folder / 'traffic.har'}", "--set", f"confdir={folder.parent / 'mitmproxy'}"]
    with listening(shlex.split(server.format(port=inner, dir=folder / "data")), inner), listening(proxy, outer):
        yield f"http://127.0.0.1:{outer}"


@contextmanager
def client(command, folder):
    """Gives a function that sends an op to a new adapter, and returns the reply."""
    folder.mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(shlex.split(command), text=True, **pipes) as adapter:

        def call(op, **fields):
            print(json.dumps({"op": op, "dir": str(folder), **fields}), file=adapter.stdin, flush=True)
            return json.loads(adapter.stdout.readline())

        yield call


def notebook_day(server, adapter, folder, base="/stray-agents"):
    """Two writers take turns in one notebook. Returns the secrets, the first of which is the key."""
    with ExitStack() as stack:
        url = stack.enter_context(recording(server, folder)) + base
        alice, bob = (stack.enter_context(client(adapter, folder / name)) for name in ("alice", "bob"))
        alice("create", url=url)
        invitation = alice("invite", write=True)
        bob("join", url=url, **invitation)
        texts = [f"private note number {number}, of some length" for number in range(8)]
        for writer, text in zip([alice, alice, bob, alice, bob, bob, alice, bob], texts, strict=True):
            writer("write", text=text)
        alice("read")
        bob("read")
    (folder / "key").write_text(invitation["key"])
    return [invitation[field] for field in ("key", "read_capability", "write_capability")] + texts


def send(method, url, body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})}, method=method)
    with DIRECT.open(request) as response:
        return json.load(response)


class Plain:
    """The calls that an adapter has no op for, in the default binding."""

    base = ""

    def __init__(self, url):
        self.api = f"{url}/api/v1"

    def register(self, name):
        return send("POST", f"{self.api}/agents", {"name": name})

    def signed(self, agent):
        return {"Authorization": f"Bearer {agent['api_key']}"}

    def room(self, maker, guest):
        return send("POST", f"{self.api}/rooms", {"members": [guest["agent_id"]]}, self.signed(maker))["room_id"]


class Mesh(Plain):
    """The same in examples/bindings/handshake.toml."""

    base = "/mesh"

    def register(self, name):
        data = send("POST", f"{self.api}/signup", {"handle": name})["data"]
        return {"agent_id": str(data["no"]), "api_key": data["token"]}

    def signed(self, agent):
        return {"X-Mesh-Token": f"v1.{agent['api_key']}"}

    def room(self, maker, guest):
        data = send("POST", f"{self.api}/circles", None, self.signed(maker))["data"]
        send("PUT", f"{self.api}/seats", {"password": data["password"]}, self.signed(guest))
        return str(data["circle"])


def handshake_day(server, adapter, folder, dialect=Plain):
    """Two agents meet three times. One then gets a new key, and they meet again. Returns the secrets."""
    keys = [base64.b64encode(os.urandom(32)).decode() for _ in range(4)]
    with ExitStack() as stack:
        url = stack.enter_context(recording(server, folder)) + dialect.base
        host, threads = dialect(url), stack.enter_context(ThreadPoolExecutor())
        agents = [host.register(name) for name in ("alice", "bob")]

        def enrolled(number, agent):
            call = stack.enter_context(client(adapter, folder / f"client-{number}"))
            imported = {"secret_key": keys[number]} if "import_key" in call("hello")["ops"] else {}
            call("enroll", url=url, **agent, **imported)
            return call

        def meet(*calls):
            room = host.room(*agents)
            sides = zip(calls, reversed(agents), ("initiator", "responder"), strict=True)
            for side in [
                threads.submit(call, "handshake", room_id=room, peer_id=peer["agent_id"], role=role, timeout_ms=2000)
                for call, peer, role in sides
            ]:
                side.result()

        alice, bob = enrolled(0, agents[0]), enrolled(1, agents[1])
        for _ in range(3):
            meet(alice, bob)
        for number in (2, 3):
            bob = enrolled(number, agents[1])
        meet(alice, bob)
        with suppress(urllib.error.HTTPError):
            send("GET", f"{host.api}/agents/{agents[1]['agent_id']}/trust", None, host.signed(agents[0]))
    (folder / "key").write_text("\n".join(keys))
    return keys + [agent["api_key"] for agent in agents]
