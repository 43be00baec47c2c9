"""Times memsde's benchmarks beside the same work in other libraries, and prints the ratios.

Exit status: 0 if everything ran, 1 if memsde or a peer failed, 2 for bad usage.
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path

import machine
import report
from catalog import CASES, PEERS, Case, Peer
from launch import time_memsde, time_peer
from timing import MeasurementError, Timing


def parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from error


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"Cases: {', '.join(c.name for c in CASES if not c.in_sweep)}. "
        f"Peers: {', '.join(p.name for p in PEERS)}.",
    )
    parser.add_argument("program", type=Path, help="the memsde_benchmarks program, or memsde_sweep")
    parser.add_argument(
        "--cases", type=parse_pattern, default="", metavar="REGEX", help="only cases that match"
    )
    parser.add_argument(
        "--peers", type=parse_pattern, default="", metavar="REGEX", help="only peers that match"
    )
    parser.add_argument(
        "--repeats", type=int, default=9, metavar="N", help="repeats per median (9; fewer for slow peers)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of the table")
    return parser


def run_case(program: Path, case: Case, peers: list[Peer], repeats: int) -> list[report.Row]:
    # Back to back, so that a machine whose speed drifts treats both sides alike.
    timers = {report.MEMSDE: partial(time_memsde, program)}
    timers |= {peer.name: partial(time_peer, peer) for peer in peers}
    results: dict[str, Timing | MeasurementError] = {}
    for name, timer in timers.items():
        print(f"{case.name}: {name}", file=sys.stderr)
        try:
            results[name] = timer(case, repeats)
        except MeasurementError as error:
            print(f"FAILED: {error}", file=sys.stderr)
            results[name] = error
    return report.compare(case.name, results)


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if not options.program.is_file():
        parser.error(f"{options.program} is not a file; build the target memsde_benchmarks")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    pairings = [
        (case, peers)
        for case in CASES
        if options.cases.search(case.name)
        and case.in_sweep == ("sweep" in options.program.name)
        and (peers := [p for p in PEERS if case.family in p.families and options.peers.search(p.name)])
    ]
    if not pairings:
        parser.error("no selected peer runs a selected case; --help lists both")

    rows = [
        row for case, peers in pairings for row in run_case(options.program, case, peers, options.repeats)
    ]
    host = machine.describe_machine(
        {name for _, peers in pairings for peer in peers for name in peer.packages}
    )
    print(report.to_json(host, rows) if options.json else report.to_markdown(host, rows))
    return int(any(row.error is not None for row in rows))


if __name__ == "__main__":
    sys.exit(main())
