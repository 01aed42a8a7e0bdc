"""The rows of `hunt`: beside other tools, and on a larger site."""

import shutil
from collections.abc import Iterator

import inputs
from inputs import DRIFTGATE
from measure import Bench, Figure, Ratio, Unmeasured
from rows_offline import PEERS, Seconds, beside, seconds_of

GROUPING = """set threads = 1;
select count(*), sum(flows) from (
  select count(*) as flows
  from read_csv('{path}', delim = '\t', header = false, skip = {skip}, quote = '', nullstr = '-')
  group by column02, column04, column05)"""


def duckdb(bench: Bench) -> Iterator[Ratio]:
    if not shutil.which("duckdb"):
        raise Unmeasured("put DuckDB's `duckdb` on the PATH; conda-forge has it as duckdb-cli")
    path = inputs.site_log(bench)
    with open(path) as log:
        skip = next(number for number, line in enumerate(log) if not line.startswith("#"))
    query = GROUPING.format(path=str(path).replace("'", "''"), skip=skip)
    usages = bench.best_of_each([[DRIFTGATE, "hunt", path, "--json"], ["duckdb", "-c", query]])
    yield beside(
        "`hunt` on 5 million lines of Zeek TSV",
        "DuckDB, which only reads and groups them",
        *(Seconds(usage.cpu_seconds) for usage in usages),
    )


def incidents(bench: Bench) -> Iterator[Ratio]:
    path, model = inputs.capture(bench), inputs.default_model(bench, "packets.v1")
    hunt = [DRIFTGATE, "hunt", path, "--model", model, "--json"]
    yield beside(
        "Capture to incidents, with names and a model",
        "a libpcap loop that only counts packets",
        *seconds_of(bench, hunt, [PEERS, "libpcap", path]),
    )


def hunt_scaling(bench: Bench) -> Iterator[Figure]:
    for what, paths in (
        ("500,000 lines of the site", [inputs.site_log(bench, n) for n in (500_000, 5_000_000)]),
        ("a day of 100 synthetic hosts", [inputs.office(bench, n) for n in (100, 1000)]),
        ("a day of 1,000 synthetic hosts", [inputs.office(bench, n) for n in (1000, 10_000)]),
    ):
        before, after = bench.best_of_each([[DRIFTGATE, "hunt", path, "--json"] for path in paths])
        yield Figure(
            f"`hunt`, from {what} to ten times as many",
            f"{before.cpu_seconds:.2f} s, then {after.cpu_seconds / before.cpu_seconds:.1f} times "
            f"as long; {before.peak_megabytes:.0f} MB, then {after.peak_megabytes:.0f}",
        )


ROWS = {row.__name__: row for row in (duckdb, incidents, hunt_scaling)}
