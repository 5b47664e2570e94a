"""Follows a finding's instructions for a reader who has no sealcheck: its Python script, or its `curl` commands.

Usage: reproduce.py PATH_TO_SEALCHECK
"""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from markdown_it import MarkdownIt

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"} | {"no_proxy": "*"}
BASE_PATHS = {"notebook-server": "/stray-agents", "handshake-server": ""}
# A role, a defect that changes the status of a reply, and the requirement that it breaks.
SERVER_DEFECTS = [
    ("notebook-server", "reader-appends", "NS-04"),
    ("notebook-server", "open-metadata", "NS-03"),
    ("handshake-server", "outsider-may-post", "HS-22"),
]


def findings(sealcheck: str, out: Path, status: int, *flags: str) -> Path:
    command = [sealcheck, "run", "--seed", "7", "--out", str(out), *flags]
    run = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, cwd=out.parent, check=False)
    assert run.returncode == status, run.stdout + run.stderr
    return out / "findings"


def shell_block(finding: Path, holding: str) -> str:
    blocks = MarkdownIt().parse(finding.read_text(encoding="utf-8"))
    return next(block.content for block in blocks if block.info == "sh" and holding in block.content)


def check_scripts(sealcheck: str, folder: Path) -> None:
    """Every weakness that a client shows has a script, which works."""
    clients = [
        f"--{role}={shlex.join([sealcheck, 'reference', role])}" for role in ("notebook-client", "handshake-client")
    ]
    written = findings(sealcheck, folder / "weaknesses", 0, *clients, "--only", "?W-*")
    weaknesses = sorted(written.glob("*.md"))
    assert len(weaknesses) >= 7, weaknesses
    for finding in weaknesses:
        script = finding.with_suffix(".py")
        assert f"python3 {script.name}" in shell_block(finding, "pip install")
        run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
        assert run.returncode == 0 and re.search(r"^1\. ", run.stdout, re.MULTILINE), run.stdout + run.stderr
        print(f"{script.name}: the attack works")


@contextmanager
def serving(command: list[str]) -> Iterator[str]:
    """Starts a new server, and gives its origin."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    with tempfile.TemporaryDirectory() as data:
        environment = ENVIRONMENT | {"PORT": str(address[1]), "DATA_DIR": data}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
            try:
                deadline = time.monotonic() + 60
                while True:
                    with socket.socket() as probe:
                        if probe.connect_ex(address) == 0:
                            break
                    assert server.poll() is None and time.monotonic() < deadline, f"{command} did not start"
                    time.sleep(0.02)
                yield f"http://127.0.0.1:{address[1]}"
            finally:
                server.kill()


def statuses(script: str, server: list[str], role: str) -> list[str]:
    with serving(server) as origin:
        environment = ENVIRONMENT | {"BASE": origin + BASE_PATHS[role]}
        run = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, env=environment, check=True)
    return re.findall(r"^\d{3}$", run.stdout, re.MULTILINE)


def check_commands(sealcheck: str, folder: Path, role: str, defect: str, requirement: str) -> None:
    """The commands get the recorded replies from the faulty server, and another last one from the sound server."""
    sound = [sealcheck, "reference", role]
    faulty = [*sound, "--defect", defect]
    written = findings(
        sealcheck, folder / defect, 1, f"--{role}", shlex.join(faulty), "--strict", "--only", requirement
    )
    assert json.loads((written / f"{requirement}.json").read_bytes())["fault"] == "implementation"
    script = shell_block(written / f"{requirement}.md", "curl ")
    recorded = re.findall(r"^# Step \d+, which got (\d{3})", script, re.MULTILINE)
    assert recorded and statuses(script, faulty, role) == recorded, script
    *same, last = statuses(script, sound, role)
    assert same == recorded[:-1] and last != recorded[-1], script
    print(f"{requirement}.md: its {len(recorded)} curl commands end in {recorded[-1]}, and in {last} once it is fixed")


def check_shortfall(sealcheck: str, folder: Path) -> None:
    """A near miss of a credential is no good on another server, and the finding says so."""
    faulty = shlex.join([sealcheck, "reference", "handshake-server", "--defect", "credential-prefix"])
    written = findings(sealcheck, folder / "near-miss", 1, "--handshake-server", faulty, "--only", "HS-02")
    assert "change a value that your server hands out" in (written / "HS-02.md").read_text(encoding="utf-8")


def main() -> None:
    sealcheck = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        check_scripts(sealcheck, Path(folder))
        check_shortfall(sealcheck, Path(folder))
        for role, defect, requirement in SERVER_DEFECTS:
            check_commands(sealcheck, Path(folder), role, defect, requirement)


if __name__ == "__main__":
    main()
