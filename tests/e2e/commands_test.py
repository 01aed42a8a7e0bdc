"""The commands that need no daemon of the user's."""

import csv
import io
import json
import unittest
from pathlib import Path

from harness import DATA, Case, needs_data, synthetic_rows

REPOSITORY = Path(__file__).parents[2]


class CommandsTest(Case):
    def test_the_demo_adapts_to_both_changes(self):
        result = self.json("demo")
        self.assertGreaterEqual(result["commits"], 2)
        self.assertGreater(
            result["balanced_accuracy"], result["never_adapt"]["balanced_accuracy"] + 0.2
        )
        self.assertLess(result["balanced_accuracy"], 0.99)

    def test_a_synthetic_office_lists_its_intrusions(self):
        small = ("synth", "--office", "logs", "--hosts", 20, "--days", 1)
        made = self.json(*small)
        listed = (self.folder / made["truth"]).read_text().splitlines()[1:]
        self.assertEqual([line.split("\t")[:2] for line in listed],
                         [[each["host"], each["kind"]] for each in made["intrusions"]])
        self.assertEqual(len(listed), 7)
        self.assertEqual(self.json(*small, "--clean")["intrusions"], [])
        self.assert_fails("excludes", *small, "--out", "a.pcap", status=2)
        self.assert_fails("--office DIR is required", "synth", status=2)

    def test_a_synthetic_capture_is_metered_labelled_and_replayed(self):
        made = self.json("synth", "--out", "a.pcap", "--flows", 6000, "--minutes", 24)
        self.run_program("synth", "--out", "b.pcap", "--flows", 6000, "--minutes", 24)
        self.assertEqual(
            (self.folder / "a.pcap").read_bytes(), (self.folder / "b.pcap").read_bytes()
        )
        capture = ("a.pcap", "--label-rules", "a.rules.toml")
        flows = [
            json.loads(line) for line in self.run_program("flows", *capture).stdout.splitlines()
        ]
        self.assertEqual(sum(f["packets_fwd"] + f["packets_bwd"] for f in flows), made["packets"])
        self.assertEqual(
            list(flows[0]),
            (
                "src_ip src_port dest_ip dest_port proto start end packets_fwd packets_bwd "
                "bytes_fwd bytes_bwd community_id source_id label outcome"
            ).split(),
        )
        self.assertEqual({f["label"] for f in flows}, {"benign", "attack"})

        replayed = self.json("replay", *capture, "--train-flows", 1200, "--out", "last.model")
        self.assertGreater(
            replayed["balanced_accuracy"], replayed["never_adapt"]["balanced_accuracy"]
        )
        (self.folder / "a.csv").write_text(self.run_program("flows", *capture, "--csv").stdout)
        self.assertEqual(
            self.json("score", "a.csv", "--model", "last.model"),
            self.json("score", *capture, "--model", "last.model"),
        )

    def test_no_result_depends_on_the_number_of_jobs(self):
        self.run_program("synth", "--out", "a.pcap", "--flows", 8000)
        reading = ("--label-rules", "a.rules.toml", "--features", "packets.v1+hosts")
        self.run_program("train", "a.pcap", *reading, "--out", "a.model")
        whole = (self.folder / "a.pcap").read_bytes()
        (self.folder / "cut.pcap").write_bytes(whole[:-5])

        def results(jobs, capture, status):
            flags = (capture, *reading, "--jobs", jobs, "--json")
            runs = [
                self.run_program(*command, *flags, status=status)
                for command in (["flows"], ["score", "--model", "a.model", "--verdicts", "v"])
            ]
            self.assertEqual(len(json.loads(runs[0].stdout)["flows"]), 8000)
            return [(run.stdout, run.stderr) for run in runs], (self.folder / "v").read_text()

        for capture, status in (("a.pcap", 0), ("cut.pcap", 1)):
            self.assertTrue(results(1, capture, status) == results(5, capture, status), capture)

    def test_training_is_repeatable_and_scoring_writes_a_line_a_flow(self):
        self.assertEqual(self.train().read_bytes(), self.train(name="again.model").read_bytes())
        table = (self.folder / "train.csv").read_text()
        scored = self.json("score", "-", "--model", "first.model", "--verdicts", "v", stdin=table)
        verdicts = [json.loads(line) for line in (self.folder / "v").read_text().splitlines()]
        self.assertEqual((len(verdicts), scored["flows"], scored["skipped"]), (3000, 3000, {}))
        self.assertEqual(sum(v["alert"] for v in verdicts), scored["alerts"])
        self.assertGreater(scored["balanced_accuracy"], 0.95)

    def test_bad_input_gets_a_clear_error_and_leaves_the_old_file(self):
        model = self.train()
        before = model.read_bytes()
        self.assert_fails("absent.csv: No such file", "train", "absent.csv", "--out", model)
        words = self.write_csv("words.csv", [{"x": 1, "Label": "web"}, {"x": 2, "Label": "dos"}])
        self.assert_fails(
            "'dos', 'web'; if one of them means benign, name it with --benign-label",
            "train",
            words,
            "--out",
            model,
        )
        self.assertEqual(model.read_bytes(), before)
        self.assert_fails("missing 'a', 'b', 'c'; unexpected 'x'", "score", words, "--model", model)
        model.write_bytes(before[:-1])
        self.assert_fails(
            "first.model: the model bundle is damaged", "score", words, "--model", model
        )
        self.assert_fails("damaged", "--state-dir", "state", "--model", model, program="driftgated")

    def test_no_command_writes_over_what_it_reads(self):
        model, table = self.train(), self.folder / "train.csv"
        (self.folder / "link").symlink_to(table)
        before = model.read_bytes(), table.read_bytes()
        for command in [
            "train train.csv --out link",
            "score train.csv --model first.model --verdicts train.csv",
            "replay train.csv --train-flows 1000 --out train.csv",
            "replay train.csv --model first.model --verdicts link",
            "replay train.csv --model first.model --out first.model",
        ]:
            self.assert_fails("would replace the input", *command.split(), status=2)
        self.assertEqual((model.read_bytes(), table.read_bytes()), before)

    def test_wrong_usage_exits_with_2(self):
        self.assert_fails("did you mean 'replay'?", "repaly", status=2)
        self.assert_fails("--out is required", "train", "x.csv", status=2)
        self.assert_fails("--label-budget", "replay", "x.csv", "--label-budget", 0, status=2)
        self.assert_fails(
            "did you mean 'window.flows'?",
            "--set",
            "window.flow=1",
            "--check-config",
            program="driftgated",
            status=2,
        )

    def test_the_example_settings_are_valid(self):
        result = self.run_program(
            "--config", REPOSITORY / "deploy/driftgate.toml", "--check-config", program="driftgated"
        )
        self.assertIn("valid", result.stdout)

    def test_text_stays_text_in_a_table(self):
        table = self.write_csv("t.csv", [{"id": "=1+1", "x": -1, "+kind": 'a,"b"', "Label": 0}])
        row = next(csv.DictReader(io.StringIO(self.run_program("flows", table, "--csv").stdout)))
        self.assertEqual((row["source_id"], row["x"], row["'+kind"]), ("'=1+1", "-1", 'a,"b"'))

    def test_every_policy_and_monitor_runs_in_a_replay(self):
        rows = synthetic_rows(2000, seed=1) + synthetic_rows(3000, seed=2, new_attack=True)
        replay = (
            "replay",
            self.write_csv("all.csv", rows),
            "--train-flows",
            600,
            "--label-delay",
            1,
            "--set",
            "window.flows=64",
            "--set",
            "training.fresh_labels=96",
            "--set",
            "gate.probe_size=64",
            "--set",
            "drift.calibration_windows=20",
        )
        policies = (
            "always point strict holdout two-stage lcb mcnemar robbins bernstein vbc-sg "
            "disagreement atc doc ensemble replay ddm adwin contested auto"
        ).split()
        results = self.json(*replay, "--policies", ",".join(["never", *policies]))["policies"]
        self.assertEqual([r["policy"] for r in results if r["proposals"] > 0], policies)
        for monitor in "ks-mean energy jsd mmd quantum-zz quantum-pauli-xz adwin random".split():
            with self.subTest(monitor):
                self.assertGreater(
                    self.json(*replay, "--policy", "point", "--monitor", monitor)["commits"], 0
                )

    def test_split_makes_pools_that_study_reads(self):
        rows = [
            {"id": i, **row, "type": "new" if new else "old"}
            for new in (False, True)
            for i, row in enumerate(synthetic_rows(1500, seed=new, new_attack=new))
        ]
        pools = ("--reference", "reference.csv", "--current", "current.csv")
        split = ("split", self.write_csv("published.csv", rows), *pools)
        self.assert_fails("there are 'new'", *split, "--hold-out", "scan")
        self.assertFalse((self.folder / "current.csv").exists())
        made = self.json(*split, "--hold-out", "NEW")
        self.assertEqual(made["current"]["rows_attack"], made["families"]["new"])
        self.assertEqual((self.folder / "current.csv").read_text().split()[0], "a,b,c,Label")

        study = (
            "study",
            *pools,
            "--policies",
            "point",
            "--sizes",
            "50,100",
            "--seeds",
            4,
            "--prevalence",
            0.3,
            "--csv",
            "seeds.csv",
        )
        result = self.json(*study, "--jobs", 2)
        self.assertEqual(result, self.json(*study, "--jobs", 1))
        self.assertEqual([c["verdict"] for c in result["contrasts"][:2]], ["material_gain"] * 2)
        self.assertEqual(len((self.folder / "seeds.csv").read_text().split()), 1 + 4 * 3)

        few = ("--prevalence", 0.02, "--window", 256, "--windows", 80, "--label-budget", 300)
        policies = ("--policies", "auto,contested", "--sizes", 100, "--learner", "trees")
        never, auto, _ = self.json("study", *pools, *few, *policies, "--seeds", 2)["arms"]
        self.assertGreater(auto["balanced_accuracy"], never["balanced_accuracy"] + 0.03)
        self.assertLessEqual(auto["labels"], 300)
        self.assertEqual(auto["commits"], auto["certified_commits"] + auto["provisional_commits"])

    @needs_data
    def test_a_week_of_cicids_ends_far_above_never_adapting_and_the_same_twice(self):
        replay = ("replay", DATA / "data/streams/cicids2017-week.csv.gz", "--train-flows", 10203)
        replay += ("--label-budget", 1000)
        result = self.json(*replay)
        self.assertLess(result["never_adapt"]["balanced_accuracy"], 0.55)
        self.assertGreater(result["balanced_accuracy"], 0.9)
        self.assertLessEqual(result["labels"], 1000)
        self.assertEqual(result, self.json(*replay))
        # Alarms never stop here, and the paper's loop has nothing else to trigger on.
        paper = self.json(*replay[:4], "--policy", "point", "--learner", "svm")
        self.assertGreater(paper["history"][-1]["open_window"], 0.8 * paper["windows"])

    @needs_data
    def test_a_study_meets_the_authors_harness_on_unsw(self):
        pools = DATA / "data/pools"
        arms = self.json(
            "study",
            "--reference",
            pools / "unsw-recon.reference.csv.gz",
            "--current",
            pools / "unsw-recon.current.csv.gz",
            "--roles",
            "row",
            "--policies",
            "always",
            "--sizes",
            "512,2000",
        )["arms"]
        for arm, published in zip(arms, (0.8353, 0.8488, 0.8670), strict=True):
            self.assertAlmostEqual(arm["balanced_accuracy"], published, delta=0.005)


if __name__ == "__main__":
    unittest.main()
