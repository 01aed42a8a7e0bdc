"""The rows that need no daemon: kernels, files to verdicts, more cores and more input."""

import itertools
import json
import pathlib
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import inputs
from inputs import DRIFTGATE
from measure import AVX2_ALONE, BIN, CORES, Bench, Command, Figure, Ratio, Unmeasured, has_avx2, run

PEERS = BIN / "driftgate_peers"

Results = dict[str, dict[str, Any]]


class Seconds(NamedTuple):
    """Processor time with the best instruction set and, if that was measured, with AVX2 alone."""

    best: float
    avx2: float | None = None


def kernel_results(bench: Bench, pattern: str) -> Results:
    """The quickest run of each of driftgate_bench's benchmarks, by name, the best set first."""
    with tempfile.NamedTemporaryFile("r") as out:
        pools = [bench.pool("reference"), bench.pool("current")]
        flags = [f"filter={pattern}", f"repetitions={3 * bench.runs}", f"out={out.name}"]
        flags += ["enable_random_interleaving=true", "min_time=0.1"]
        run([BIN / "driftgate_bench", *pools, *(f"--benchmark_{f}" for f in flags)], cores=1)
        runs = [r for r in json.load(out)["benchmarks"] if r["run_type"] == "iteration"]
    best = {}
    for result in sorted(runs, key=lambda result: result["family_index"]):
        if result.get("error_occurred"):
            raise Unmeasured(f"{result['name']}: {result['error_message']}")
        if result["cpu_time"] <= best.get(result["name"], result)["cpu_time"]:
            best[result["name"]] = result
    return best


def kernel_ratio(work: str, beside: str, results: Results) -> Ratio:
    theirs, ours, *_ = (result["per_flow"] for result in results.values())
    avx2 = [theirs / r["per_flow"] for name, r in results.items() if name.endswith("kernel/AVX2")]
    times = (f"{seconds * 1e9:,.0f} ns a flow" for seconds in (ours, theirs))
    return Ratio(work, beside, *times, theirs / ours, *avx2)


def svm(bench: Bench) -> Iterator[Ratio | Figure]:
    results = kernel_results(bench, "^score/(svm_predict|kernel|fma_peak)")
    vectors = results["score/svm_predict/baseline"]["label"]
    kernels = {name: r for name, r in results.items() if "per_flow" in r}
    yield kernel_ratio(f"SVM scoring, the paper's model, {vectors}", "`svm_predict`", kernels)
    for target, name in (("AVX3", "AVX-512"), ("AVX2", "AVX2")):
        if f"score/kernel/{target}" in results:
            done, peak = (results[f"score/{k}/{target}"]["fma"] for k in ("kernel", "fma_peak"))
            share = f"{done / peak:.0%} of {peak / 1e9:.0f} billion a second"
            yield Figure(f"The SVM kernel's share of the FMA peak, {name}", share)


def trees(bench: Bench) -> Iterator[Ratio]:
    results = kernel_results(bench, "^trees/")
    yield kernel_ratio("Tree scoring, 100 trees of depth 6", "XGBoost's batched predictor", results)


def score(path: pathlib.Path, model: pathlib.Path, jobs: int = 1) -> Command:
    return [DRIFTGATE, "score", path, "--model", model, "--json", "--jobs", jobs]


def seconds_of(bench: Bench, *commands: Command) -> list[Seconds]:
    """Of whole processes on one core."""
    again = [[*AVX2_ALONE, *command] for command in commands] if has_avx2() else []
    times = [usage.cpu_seconds for usage in bench.best_of_each([*commands, *again])]
    count = len(commands)
    pairs = itertools.zip_longest(times[:count], times[count:])
    return [Seconds(*pair) for pair in pairs]


def beside(work: str, peer: str, ours: Seconds, theirs: Seconds) -> Ratio:
    avx2 = ours.avx2 and (theirs.avx2 or theirs.best) / ours.avx2
    times = (f"{seconds.best:.2f} s" for seconds in (ours, theirs))
    return Ratio(work, peer, *times, theirs.best / ours.best, avx2)


def csv(bench: Bench) -> Iterator[Ratio]:
    script = pathlib.Path(__file__).with_name("sklearn_peer.py")
    peer = ["env", "OMP_NUM_THREADS=1", sys.executable, script]
    model = bench.made(
        "sklearn.pickle", lambda path: run([*peer, "train", bench.pool("reference"), path])
    )
    table = inputs.table(bench)
    # A minute of work varies too little to be worth repeating.
    theirs = Seconds(run([*peer, "score", table, model], cores=1).cpu_seconds)
    command = score(table, inputs.paper_model(bench))
    plain, writing = seconds_of(bench, command, [*command, "--verdicts", bench.work / "verdicts"])
    name = "pandas and scikit-learn"
    yield beside("CSV file to verdicts, a million rows", name, plain, theirs)
    yield beside("The same, and we write each verdict as JSON", name, writing, theirs)


def capture(bench: Bench) -> Iterator[Ratio]:
    path = inputs.capture(bench)
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        nfpcapd = Seconds(bench.best(["nfpcapd", "-r", path, "-w", folder]).cpu_seconds)
    command = score(path, inputs.default_model(bench, "packets.v1"))
    ours, bare = seconds_of(bench, command, [PEERS, "libpcap", path])
    work = "Capture to scored flows, 3 million packets in 200,000 flows"
    yield beside(work, "nfpcapd, which only meters", ours, nfpcapd)
    yield beside("The same", "a libpcap loop that only counts packets", ours, bare)


def logs(bench: Bench) -> Iterator[Ratio]:
    model = inputs.default_model(bench, "counters.v1")
    for kind, name in (("zeek", "Zeek JSON"), ("eve", "EVE")):
        path = inputs.log(bench, kind)
        times = seconds_of(bench, score(path, model), [PEERS, "simdjson", path])
        yield beside(f"{name} to verdicts, a million lines", "simdjson parsing alone", *times)


def cores(bench: Bench) -> Iterator[Figure]:
    if len(CORES) == 1:
        raise Unmeasured("there is one core")
    packets = ["--model", inputs.default_model(bench, "packets.v1")]
    counters = ["--model", inputs.default_model(bench, "counters.v1")]
    both = ("score", "hunt")
    for name, path, flags, verbs in (
        ("the CSV file", inputs.table(bench), ["--model", inputs.paper_model(bench)], ["score"]),
        ("the capture", inputs.capture(bench), packets, both),
        ("Zeek JSON", inputs.log(bench, "zeek"), counters, both),
        ("Zeek TSV", inputs.site_log(bench), counters, both),
        ("a folder of gzipped logs", inputs.gzipped_logs(bench), counters, both),
    ):
        for verb in verbs:
            command = [DRIFTGATE, verb, path, *flags, "--json", "--jobs"]
            one, every = (bench.best([*command, count], count) for count in (1, len(CORES)))
            if one.output != every.output:
                raise Unmeasured(f"the results for {name} depend on the number of cores")
            speed = f"{one.wall_seconds / every.wall_seconds:.2f} times as fast as on one"
            yield Figure(f"`{verb}` of {name} on {len(CORES)} cores", speed)


def scaling(bench: Bench) -> Iterator[Figure]:
    model = ["--model", inputs.paper_model(bench)]
    for name, rows, *flags in (
        ("score", 100_000, *model),
        # These rows carry no time, so every 256 make a window, and a million take minutes.
        ("replay", 10_000, *model),
        ("train", 100_000, "--out", bench.work / "scaling.model"),
    ):
        small, large = inputs.table(bench, rows), inputs.table(bench, 10 * rows)
        commands = [[DRIFTGATE, name, path, *flags, "--jobs", 1] for path in (small, large)]
        before, after = bench.best_of_each(commands)
        yield Figure(
            f"`{name}`, from {rows:,} rows to ten times as many",
            f"{after.cpu_seconds / before.cpu_seconds:.1f} times as long; "
            f"{before.peak_megabytes:.0f} MB, then {after.peak_megabytes:.0f}",
        )


ROWS = {row.__name__: row for row in (svm, trees, csv, capture, logs, cores, scaling)}
