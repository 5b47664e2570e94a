"""Times sealcheck on Linux: `benchmark.py [--bin PATH] [--against PATH] [--repeat N] [--ROLE COMMAND]...`.

With no target it measures the built-in reference. docs/measurements.md has the method.
"""

import argparse
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROLES = ["notebook-server", "notebook-client", "handshake-server", "handshake-client"]
SAMPLE_SECONDS = 0.02
# Each time, and the earlier one that it is given as a ratio to. No change to our own code can save the kernel's share.
TIMES = {"seconds": "seconds", "own_cpu": "own_cpu", "own_kernel": "own_cpu", "all_cpu": "all_cpu"}


@dataclass
class Sample:
    seconds: float
    own_cpu: float
    own_kernel: float
    all_cpu: float
    own_mib: float
    status: int


@dataclass
class Row:
    name: str
    flags: list[str]
    earlier_flags: list[str]


def measure(binary: str, seed: int, flags: list[str]) -> Sample:
    started, peak_kib = time.monotonic(), 0
    command = [binary, "run", "--no-config", f"--seed={seed}", *flags]
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    process = Path(f"/proc/{run.pid}")
    # The process is left unreaped, so that its own CPU time can still be told from its children's.
    while not os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        peaks = [line.split()[1] for line in (process / "status").read_text().splitlines() if line.startswith("VmHWM")]
        peak_kib = max([peak_kib, *map(int, peaks)])
        time.sleep(SAMPLE_SECONDS)
    seconds = time.monotonic() - started
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    user, system, children_user, children_system = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15])
    own = user + system
    return Sample(seconds, own, system, own + children_user + children_system, peak_kib / 1024, run.wait())


def case_ids(binary: str) -> set[str]:
    listing = subprocess.run([binary, "list"], check=True, capture_output=True, text=True).stdout
    return {line.strip() for line in listing.splitlines() if line.startswith("  ")}


def rows_for(name: str, target: list[str], prefix: str, shared_ids: set[str]) -> list[Row]:
    quick = [*target, "--quick"]
    rows = [Row(name, target, target), Row(f"{name}, `--quick`", quick, quick)]
    shared = [f"--only={case}" for case in sorted(shared_ids) if case.startswith(prefix)]
    if shared:
        rows.insert(1, Row(f"{name}, the cases that both have", target + shared, target))
    return rows


def cells(samples: list[Sample], earlier: list[Sample]) -> list[str]:
    times = []
    for field, whole in TIMES.items():
        median = statistics.median(getattr(it, field) for it in samples)
        ratio = f" ({median / statistics.median(getattr(it, whole) for it in earlier):.2f})" if earlier else ""
        times.append(f"{median:.2f} s{ratio}")
    return [*times, f"{max(it.own_mib for it in samples):.0f} MiB", str(max(it.status for it in samples + earlier))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/sealcheck")
    parser.add_argument("--against", metavar="PATH", help="an earlier sealcheck, to give each time as a ratio to")
    parser.add_argument("--repeat", type=int, default=3, help="runs for each row, on seeds 1 to N")
    for role in ROLES:
        parser.add_argument(f"--{role}", dest=role, metavar="COMMAND")
    options = vars(parser.parse_args())
    binary, against = options["bin"], options["against"]

    shared_ids = case_ids(against) if against else set()
    if gone := shared_ids - case_ids(binary):
        parser.error(f"{binary} lacks {len(gone)} cases of {against}, such as {min(gone)}")
    targets = [(role, [f"--{role}", options[role]], role.replace("-", "/")) for role in ROLES if options[role]]

    print("| run | wall | own CPU | in the kernel | all CPU | own memory | exit |\n|---|---|---|---|---|---|---|")
    for name, target, prefix in targets or [("the reference", [], "")]:
        for row in rows_for(name, target, prefix, shared_ids):
            samples, earlier = [], []
            # The two take turns, so that a change in the machine's speed falls on both.
            for seed in range(1, options["repeat"] + 1):
                samples.append(measure(binary, seed, row.flags))
                if against:
                    earlier.append(measure(against, seed, row.earlier_flags))
            print("|", " | ".join([row.name, *cells(samples, earlier)]), "|", flush=True)


if __name__ == "__main__":
    main()
