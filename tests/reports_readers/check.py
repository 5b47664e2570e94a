"""Reads sealcheck's files back with parsers that it had no part in.

Usage: check.py PATH_TO_SEALCHECK
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from junitparser import JUnitXml
from markdown_it import MarkdownIt

SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"
JUNIT_OUTCOMES = {"pass": "Success", "fail": "Failure", "inconclusive": "Error"}
MARK = "from-the-target"
HOSTILE_LINE = f"```` `{MARK}` | <b>{MARK}</b> ]]> [{MARK}](x) \x01\x1b[31m \uffff"


def check_schema(report: dict[str, Any]) -> None:
    schema = json.loads(SCHEMA.read_bytes())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    validator.validate(report)
    assert not validator.is_valid({**report, "cases": [{**report["cases"][0], "verdict": "maybe"}]})


def check_junit(report: dict[str, Any], path: Path) -> None:
    expected = {case["id"]: JUNIT_OUTCOMES.get(case["verdict"], "Skipped") for case in report["cases"]}
    junit = JUnitXml.fromfile(str(path))
    tests = [test for suite in junit for test in suite]
    outcomes = {test.name: type(test.result[0]).__name__ if test.result else "Success" for test in tests}
    assert outcomes == expected
    counts = Counter(expected.values())
    totals = (junit.tests, junit.failures, junit.errors, junit.skipped)
    assert totals == (len(report["cases"]), counts["Failure"], counts["Error"], counts["Skipped"])


def check_digest(path: Path) -> None:
    finding = json.loads(path.read_bytes())
    written = finding.pop("digest")
    compact = json.dumps(finding, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert written == hashlib.sha256(compact.encode()).hexdigest()


def check_markdown(path: Path) -> None:
    """A target's text is only ever inside code."""
    blocks = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
    tokens = [token for block in blocks for token in block.children or [block]]
    assert {token.type for token in tokens if MARK in token.content} <= {"fence", "code_inline"}


def check_run(sealcheck: str, adapter: list[str], status: int, shows: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        command = [sealcheck, "run", "--notebook-client", shlex.join(adapter), "--quick", "--out", folder]
        run = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=out, check=False)
        assert run.returncode == status, run.stdout + run.stderr
        assert shows in (out / "summary.md").read_text(encoding="utf-8")
        report = json.loads((out / "report.json").read_bytes())
        check_schema(report)
        check_junit(report, out / "junit.xml")
        findings = list(out.glob("findings/*.json"))
        assert findings or status != 1
        for path in findings:
            check_digest(path)
        for path in out.rglob("*.md"):
            check_markdown(path)
    print(f"exit {status}: {len(report['cases'])} cases and {len(findings)} findings read back")


def main() -> None:
    sealcheck = str(Path(sys.argv[1]).resolve())
    reference = [sealcheck, "reference", "notebook-client"]
    check_run(sealcheck, reference, 0, "sealcheck: partial pass")
    check_run(sealcheck, [*reference, "--defect", "conflict-keeps-nonce"], 1, "fail: NC-04")
    check_run(sealcheck, ["sh", "-c", 'echo "$0" >&2; echo "$0"; read -r _', HOSTILE_LINE], 2, MARK)


if __name__ == "__main__":
    main()
