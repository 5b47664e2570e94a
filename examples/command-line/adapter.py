"""An adapter that runs a command-line notebook client once for each op. Copy it, and change `perform`.

sealcheck run --quick --notebook-client 'python3 examples/command-line/adapter.py node examples/command-line/notes.mjs'
"""

import json
import subprocess
import sys
from typing import Any

CLIENT = sys.argv[1:]
REFUSED = 3  # The client's exit status when it says no. Any other failure is a crash, and must look like one.
INVITATION = ["notebook_id", "key", "read_capability", "write_capability"]


class Refused(Exception):
    pass


def perform(request: dict[str, Any]) -> dict[str, Any]:
    def client(*arguments: str, stdin: str = "") -> Any:
        done = subprocess.run([*CLIENT, request["dir"], *arguments], input=stdin.encode(), capture_output=True)
        if done.returncode == REFUSED:
            raise Refused(done.stderr.decode(errors="replace"))
        sys.stderr.buffer.write(done.stderr)
        done.check_returncode()
        return json.loads(done.stdout)

    match request["op"]:
        case "hello":
            return {
                "protocol": 1,
                "name": "example-cli",
                "ops": ["create", "invite", "join", "write", "read", "recover"],
            }
        case "invite":
            return dict(client("invite", "--write") if request["write"] else client("invite"))
        case "read":
            return {"notes": client("read")}
        case "create":
            client("create", request["url"])
        case "join":
            client("join", request["url"], stdin=json.dumps({key: request.get(key) for key in INVITATION}))
        case "write":
            client("write", stdin=request["text"])
        case "recover":
            client("recover")
        case unknown:
            raise Refused(f"unknown op {unknown}")
    return {}


for line in sys.stdin.buffer:
    try:
        reply = {"ok": True, **perform(json.loads(line))}
    except Refused as refusal:
        reply = {"ok": False, "error": str(refusal)}
    print(json.dumps(reply), flush=True)
