"""Time rbafe beside its peers, and print a Markdown table."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
import sys
from pathlib import Path

from tabulate import tabulate

from benchmarks import rows
from benchmarks.bench import open_bench

HEADERS = "Work", "Peer", "Our time", "Peer's time", "Peer's over ours (range)", "Target"


def main():
    names = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the peers' interpreter")
    parser.add_argument(
        "--threads", type=int, default=os.process_cpu_count(), help="for each side; all cores by default"
    )
    parser.add_argument("--rounds", type=int, help="in place of each row's own number")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(names)}")

    lines = []
    for name in options.rows or names:
        row = importlib.import_module(f"{rows.__name__}.{name}")
        with open_bench(options.peers, getattr(row, "THREADS", options.threads), options.rounds) as bench:
            for line in row.measure(bench):
                print(*line, sep=" | ", file=sys.stderr)
                lines.append(line)
    print(f"{processor()}, {options.threads} threads unless stated. Medians of rounds taken in turn.\n")
    print(tabulate(lines, HEADERS, "github", disable_numparse=True))


def processor():
    listing = Path("/proc/cpuinfo")
    names = re.findall(r"^model name\s*: (.*)", listing.read_text(), re.MULTILINE) if listing.exists() else []
    return names[0] if names else platform.processor()


if __name__ == "__main__":
    main()
