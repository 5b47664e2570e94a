"""Prints the licences of the crates in the binary for one platform: `notices.py PLATFORM`."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

PREFIXES = ("LICEN", "COPYING", "NOTICE", "UNLICENSE")


def cargo(*words: str) -> str:
    return subprocess.run(["cargo", *words, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def main(platform: str) -> None:
    tree = cargo("tree", "--package=sealcheck", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={platform}")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    crates_by_text: dict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={platform}"))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if crate["source"] and name in linked:
            files = sorted(Path(crate["manifest_path"]).parent.iterdir())
            texts = [file.read_text() for file in files if file.is_file() and file.name.upper().startswith(PREFIXES)]
            for text in texts or [f"Under {crate['license']}, by {', '.join(crate['authors'])}."]:
                crates_by_text[text.strip()].append(f"{name} ({crate['repository']})" if crate["repository"] else name)
    for text, crates in crates_by_text.items():
        print("=" * 80, ", ".join(crates), "", text, "", sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
