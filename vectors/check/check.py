"""Checks sealcheck's vectors against their schema and against independent cryptography.

Usage: python check.py [FOLDER]
"""

import json
import sys
from pathlib import Path

import handshake
import jsonschema
import notebook
from common import Checker, MismatchError, RefusedError, Vector

CHECKERS = notebook.CHECKERS | handshake.CHECKERS


def fault(vector: Vector, check: Checker) -> str | None:
    """What is wrong with the vector. A refusal counts only if it is for the declared reason."""
    try:
        check(vector)
    except MismatchError as mismatch:
        return str(mismatch)
    except RefusedError as refusal:
        as_declared = vector["outcome"] == "refuse" and vector["requirement"] in refusal.args
        return None if as_declared else f"it is refused under {' or '.join(refusal.args)}"
    return "it is accepted" if vector["outcome"] == "refuse" else None


def main() -> int:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "data"
    files = {path.name: json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))}
    schema = files.pop("schema.json", None)
    if schema is None or not files:
        sys.exit(f"{folder} does not hold schema.json and vector files.")
    checked = wrong = 0
    for name, file in files.items():
        jsonschema.validate(file, schema)
        for vector in file["vectors"]:
            checked += 1
            if problem := fault(vector, CHECKERS[file["kind"]]):
                wrong += 1
                print(f"{name}: {vector['id']}: {problem}")
    print(f"{checked} vectors in {len(files)} files, {wrong} wrong")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
