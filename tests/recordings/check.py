"""Audits what mitmproxy recorded of the reference, and learns bindings from it.

Usage: check.py PATH_TO_SEALCHECK, with a Python that has mitmproxy.
"""

import base64
import copy
import gzip
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import unittest
from functools import cache
from pathlib import Path

from stories import Mesh, handshake_day, notebook_day

SEALCHECK = str(Path(sys.argv.pop(1)).resolve())
SAMPLES = Path(__file__).resolve().parents[2] / "examples" / "bindings"
SCRATCH = tempfile.TemporaryDirectory()
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"}
DAYS = {"notebook": notebook_day, "handshake": handshake_day}

# A role, one of its defects, and the requirement that an audit must blame.
DEFECTS = [
    ("notebook-server", "escaped-slash", "NS-09"),
    ("notebook-server", "empty-initial-hash", "NS-01"),
    ("notebook-client", "fixed-seed", "NC-04"),
    ("notebook-client", "capability-in-url", "NC-02"),
    ("notebook-client", "no-aad", "NC-03"),
    ("handshake-server", "first-key-served", "HS-01"),
    ("handshake-server", "history-of-the-caller", "HS-03"),
    ("handshake-server", "one-inbox-for-all-rooms", "HS-05"),
    ("handshake-client", "skips-history", "HC-02"),
    ("handshake-client", "accepts-changed-key", "HC-03"),
    ("handshake-client", "unseeded-ephemeral-keys", "HC-06"),
    ("handshake-client", "hashes-answer", "HC-08"),
]


def new_folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def reference(role, *flags):
    where = " --port {port} --dir {dir}" if role.endswith("server") else ""
    return shlex.join([SEALCHECK, "reference", role, *map(str, flags)]) + where


def sealcheck(*words):
    command = [SEALCHECK, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, cwd=SCRATCH.name, check=False)


@cache
def recorded(protocol, faulty_role=None, defect=None, in_sample_dialect=False):
    """The folder of a recorded day, and its secrets."""
    folder, flags, dialect = new_folder(), [], {}
    if in_sample_dialect:
        flags = ["--binding", SAMPLES / f"{protocol}.toml"]
        dialect = {"base": "/vault"} if protocol == "notebook" else {"dialect": Mesh}
    server, client = (
        reference(role, *flags, *(["--defect", defect] if role == faulty_role else []))
        for role in (f"{protocol}-server", f"{protocol}-client")
    )
    return folder, DAYS[protocol](server, client, folder, **dialect)


def entries_of(protocol):
    return json.loads((recorded(protocol)[0] / "traffic.har").read_text())["log"]["entries"]


def saved(value):
    path = new_folder() / "saved.json"
    path.write_text(json.dumps(value))
    return path


def as_har(entries):
    return saved({"log": {"version": "1.2", "entries": entries}})


class Audit:
    def __init__(self, *words):
        self.out = new_folder()
        run = sealcheck("audit", *words, "--strict", "--out", self.out)
        self.status, self.printed = run.returncode, run.stdout + run.stderr
        report = self.out / "report.json"
        self.cases = json.loads(report.read_text())["cases"] if report.exists() else []

    def blames(self):
        return {case["requirement"] for case in self.cases if case["verdict"] in ("fail", "warn")}

    def everything_written(self):
        return self.printed + "".join(path.read_text() for path in self.out.rglob("*") if path.is_file())


def audit_with_key(folder, *files):
    return Audit(*(files or [folder / "traffic.har"]), "--key-file", folder / "key")


def without_bodies(entries):
    for entry in entries[::3]:
        entry["response"]["content"].pop("text", None)
    for entry in entries[1::4]:
        entry["request"].pop("postData", None)


def packed(entries):
    for response in (entry["response"] for entry in entries):
        text = base64.b64encode(gzip.compress(response["content"]["text"].encode())).decode()
        response["content"].update(text=text, encoding="base64")
        response["headers"].append({"name": "Content-Encoding", "value": "gzip"})


def all_at_once(entries):
    entries.reverse()
    for entry in entries:
        entry.update(startedDateTime="2030-01-01T00:00:00.000Z", time=1000)


def among_other_sites(entries):
    for entry in copy.deepcopy(entries):
        entry["request"]["url"] = "https://other.invalid/" + entry["request"]["url"].split("/", 3)[3]
        entry["request"].pop("postData", None)
        entry["response"]["content"]["text"] = '{"notes": "of another kind", "key": 7}'
        entries.append(entry)


class Sound(unittest.TestCase):
    def assert_no_alarm(self, audit):
        self.assertEqual((audit.status, audit.blames()), (0, set()), audit.printed)

    def test_both_sides_are_judged_and_pass(self):
        for protocol in DAYS:
            audit = audit_with_key(recorded(protocol)[0])
            self.assert_no_alarm(audit)
            sides = {case["id"].split("/")[1] for case in audit.cases if case["verdict"] == "pass"}
            self.assertEqual(sides, {"server", "client"})

    def test_any_one_exchange_may_be_missing(self):
        for protocol in DAYS:
            entries = entries_of(protocol)
            for gap in range(len(entries)):
                with self.subTest(protocol=protocol, gap=gap):
                    rest = as_har(entries[:gap] + entries[gap + 1 :])
                    self.assert_no_alarm(audit_with_key(recorded(protocol)[0], rest))

    def test_a_poor_recording_accuses_nobody(self):
        for protocol in DAYS:
            for spoil in (without_bodies, packed, all_at_once, among_other_sites):
                with self.subTest(protocol=protocol, spoil=spoil.__name__):
                    spoil(entries := entries_of(protocol))
                    audit = audit_with_key(recorded(protocol)[0], as_har(entries))
                    self.assertEqual(audit.blames(), set(), audit.printed)
                    self.assertTrue(any(case["verdict"] == "pass" for case in audit.cases), audit.printed)


class Faulty(unittest.TestCase):
    def test_defects_in_all_four_roles_are_caught_and_no_secret_is_shown(self):
        for role, defect, requirement in DEFECTS:
            with self.subTest(defect):
                folder, secrets = recorded(role.split("-")[0], role, defect)
                audit = audit_with_key(folder)
                self.assertIn(requirement, audit.blames(), audit.printed)
                self.assertEqual({blamed[:2] for blamed in audit.blames()}, {requirement[:2]}, audit.printed)
                self.assertEqual(audit.status, 1)
                self.assertEqual(sealcheck("verify", audit.out / "findings" / f"{requirement}.json").returncode, 0)
                written = audit.everything_written()
                self.assertEqual([secret for secret in secrets if secret in written], [])

    def test_two_readers_pages_show_where_a_notebook_forks(self):
        reads = [entry for entry in entries_of("notebook") if "after=0" in entry["request"]["url"]]
        mine = json.loads(reads[-1]["response"]["content"]["text"])
        self.assertEqual(Audit(saved(mine), saved(mine)).blames(), set())

        theirs = copy.deepcopy(mine)
        theirs["notes"][4:] = [{**theirs["notes"][4], "ciphertext": "A" * 24, "id": "f" * 32}]
        audit = Audit(saved(mine), saved(theirs))
        parted = [case["message"] for case in audit.cases if case["id"].endswith("/files-agree")]
        self.assertIn("NS-13", audit.blames(), audit.printed)
        self.assertIn("entry 5", parted[0])


class Unusable(unittest.TestCase):
    def test_a_file_with_nothing_of_ours_exits_2(self):
        among_other_sites(entries := entries_of("notebook"))
        foreign = as_har([entry for entry in entries if "other.invalid" in entry["request"]["url"]])
        self.assertEqual(Audit(foreign).status, 2)
        self.assertEqual(sealcheck("init", "--from", foreign, "--out", new_folder() / "binding.toml").returncode, 2)

    def test_a_file_past_the_limit_is_refused_at_once(self):
        os.truncate(huge := saved({}), 257 << 20)
        started, audit = time.monotonic(), Audit(huge)
        self.assertLess(time.monotonic() - started, 5)
        self.assertEqual(audit.status, 2)
        self.assertIn("256 MiB", audit.printed)


class Learning(unittest.TestCase):
    def test_one_recording_gives_a_binding_with_which_a_run_passes(self):
        for protocol in DAYS:
            with self.subTest(protocol):
                folder, secrets = recorded(protocol, in_sample_dialect=True)
                learnt, sample = folder / "binding.toml", SAMPLES / f"{protocol}.toml"
                init = sealcheck("init", "--from", folder / "traffic.har", "--out", learnt)
                self.assertEqual(init.returncode, 0, init.stderr)
                self.assertNotIn("FILL IN", init.stdout)
                self.assertEqual([secret for secret in secrets if secret in learnt.read_text() + init.stdout], [])
                self.assertEqual(Audit(folder / "traffic.har", "--binding", learnt).status, 0)

                server, client = (reference(f"{protocol}-{side}", "--binding", sample) for side in ("server", "client"))
                if protocol == "notebook":
                    # No recording shows how a client wraps its text.
                    words = ["--from", folder / "traffic.har", "--notebook-client", client, "--out", learnt, "--force"]
                    self.assertEqual(sealcheck("run", "--notebook-server", server, "--binding", learnt).returncode, 0)
                    self.assertEqual(sealcheck("init", *words).returncode, 0)
                run = sealcheck(
                    "run", f"--{protocol}-server", server, f"--{protocol}-client", client, "--binding", learnt
                )
                self.assertEqual(run.returncode, 0, run.stdout)


if __name__ == "__main__":
    unittest.main()
