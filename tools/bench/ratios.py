"""Measures driftgate beside its peers, in one run, and prints the tables in Markdown.

Each rows_*.py beside this file has ROWS, which maps a name to a function. The function takes a
measure.Bench and yields measure.Ratio and measure.Figure values.
"""

import argparse
import importlib
import os
import pathlib
import sys
from collections.abc import Callable, Iterator

import measure

Result = measure.Ratio | measure.Figure
Rows = dict[str, Callable[[measure.Bench], Iterator[Result]]]


def all_rows() -> Rows:
    rows = {}
    for path in sorted(pathlib.Path(__file__).parent.glob("rows_*.py"), reverse=True):
        rows.update(importlib.import_module(path.stem).ROWS)
    return rows


def parse_arguments(rows: Rows) -> argparse.Namespace:
    data = os.environ.get("DRIFTGATE_TEST_DATA")
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(rows)} [all]")
    parser.add_argument(
        "--pools",
        type=pathlib.Path,
        default=data and pathlib.Path(data, "data", "pools"),
        help="the folder with unsw-recon.{reference,current}.csv.gz; see docs/paper.md",
    )
    parser.add_argument(
        "--site",
        type=pathlib.Path,
        default=data and pathlib.Path(data, "data", "timelines", "site.conn.log.gz"),
        help="a gzipped Zeek conn log of the network 10.20.0.0/16",
    )
    parser.add_argument(
        "--work",
        type=pathlib.Path,
        default=measure.BUILD / "benchmark",
        help="where inputs are made and kept, some 5 GB [build/benchmark]",
    )
    parser.add_argument("--runs", type=int, default=3, help="the best of so many counts [3]")
    arguments = parser.parse_args()
    for name in arguments.rows:
        if name not in rows:
            parser.error(f"unknown row {name!r}; choose from {', '.join(rows)}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def print_table(kind: type[Result], results: list[Result]) -> None:
    lines = [result.cells() for result in results if isinstance(result, kind)]
    if lines:
        for cells in [kind.HEADER, ["---"] * len(kind.HEADER), *lines]:
            print("|", " | ".join(cells), "|")
        print()


def main() -> int:
    rows = all_rows()
    arguments = parse_arguments(rows)
    bench = measure.Bench(arguments.work.resolve(), arguments.pools, arguments.site, arguments.runs)
    results = []
    complete = True
    for name in arguments.rows or rows:
        print(f"Measuring {name}", file=sys.stderr)
        try:
            results.extend(rows[name](bench))
        except measure.Unmeasured as cause:
            print(f"tools/benchmark: {name} is left out: {cause}", file=sys.stderr)
            complete = False
    print(f"{measure.hardware()}\n")
    print_table(measure.Ratio, results)
    print_table(measure.Figure, results)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
