"""Times sealcheck on Linux: `benchmark.py [--bin PATH] [--repeat N] [--ROLE COMMAND]...`.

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


@dataclass
class Sample:
    seconds: float
    own_cpu: float
    all_cpu: float
    own_mib: float
    status: int


def measure(command: list[str]) -> Sample:
    started, peak_kib = time.monotonic(), 0
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    process = Path(f"/proc/{run.pid}")
    # The process is left unreaped, so that its own CPU time can still be told from its children's.
    while not os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        peaks = [line.split()[1] for line in (process / "status").read_text().splitlines() if line.startswith("VmHWM")]
        peak_kib = max([peak_kib, *map(int, peaks)])
        time.sleep(SAMPLE_SECONDS)
    seconds = time.monotonic() - started
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    user, system, children_user, children_system = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15])
    return Sample(seconds, user + system, user + system + children_user + children_system, peak_kib / 1024, run.wait())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/sealcheck")
    parser.add_argument("--repeat", type=int, default=3, help="runs for each row, on seeds 1 to N")
    parser.add_argument("--fuzz", type=int, default=6, help="seconds of the shorter search; 0 leaves both out")
    for role in ROLES:
        parser.add_argument(f"--{role}", dest=role, metavar="COMMAND")
    options = vars(parser.parse_args())

    targets = {role: [f"--{role}", options[role]] for role in ROLES if options[role]}
    if not targets:
        targets = {"all four roles": [], **{role: ["--only", role.replace("-", "/") + "/*"] for role in ROLES}}
    rows = [(name + extra, flags + extra.split()) for name, flags in targets.items() for extra in ["", " --quick"]]
    rows_and_repeats = [(name, flags, options["repeat"]) for name, flags in rows]
    if options["fuzz"]:
        name, flags = rows[0]
        for seconds in options["fuzz"], 10 * options["fuzz"]:
            rows_and_repeats.append((f"{name} --fuzz {seconds}s", [*flags, "--fuzz", f"{seconds}s"], 1))

    print("| run | wall | own CPU | all CPU | own memory | exit |\n|---|---|---|---|---|---|")
    for name, flags, repeat in rows_and_repeats:
        samples = [measure([options["bin"], "run", "--no-config", f"--seed={n + 1}", *flags]) for n in range(repeat)]
        times = [statistics.median(getattr(it, field) for it in samples) for field in ["seconds", "own_cpu", "all_cpu"]]
        cells = [name, *(f"{time:.1f} s" for time in times), f"{max(it.own_mib for it in samples):.0f} MiB"]
        print("|", " | ".join([*cells, str(max(it.status for it in samples))]), "|", flush=True)


if __name__ == "__main__":
    main()
