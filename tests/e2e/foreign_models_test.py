"""Models that XGBoost and LIBSVM train on what `driftgate flows` exports."""

import csv
import json
import random
import subprocess
import unittest

from harness import Case, synthetic_rows

try:
    import numpy
    import xgboost
    import svmutil
except ImportError:
    xgboost = None

CONVERT = "--trained-on", "flows.csv", "--out", "m"


@unittest.skipUnless(xgboost, "python3-xgboost or python3-libsvm is not installed")
class ForeignModelTest(Case):
    def setUp(self):
        super().setUp()
        self.export(synthetic_rows(600, seed=2, new_attack=True))

    def export(self, rows):
        table = self.run_program("flows", self.write_csv("site.csv", rows), "--csv").stdout
        (self.folder / "flows.csv").write_text(table)
        self.rows = list(csv.DictReader(table.splitlines()))
        self.labels = [int(row["label"] == "attack") for row in self.rows]

    def boost(self, name="x.json", columns="cab", named=True, **parameters):
        """Returns XGBoost's margins."""
        def value(row, column):
            return float(row[column]) if column in row else row["kind"] == column[5:]

        table = numpy.array([[value(row, column) for column in columns] for row in self.rows])
        data = xgboost.DMatrix(table, self.labels, feature_names=list(columns) if named else None)
        parameters = {"objective": "binary:logistic", "nthread": 1, "base_score": 0.3, **parameters}
        booster = xgboost.train(parameters, data, 20)
        booster.save_model(self.folder / name)
        return booster.predict(data, output_margin=True)

    def scores(self, name, *flags):
        self.run_program("models", "import", name, *CONVERT, *flags)
        self.run_program("score", "flows.csv", "--model", "m", "--verdicts", "verdicts")
        lines = (self.folder / "verdicts").read_text().splitlines()
        return numpy.array([json.loads(line)["score"] for line in lines])

    def assert_refused(self, cause, name, *flags):
        self.assert_fails(cause, "models", "import", name, *CONVERT, *flags)

    def test_scores_are_xgboosts_to_the_last_bit(self):
        for name, options in (
            ("x.json", {"gamma": 2, "tree_method": "exact"}),
            ("x.ubj", {"num_parallel_tree": 2, "tree_method": "hist"}),
            ("x.json", {"objective": "binary:logitraw", "columns": "abc", "named": False}),
            ("x.json", {"objective": "binary:hinge"}),
        ):
            with self.subTest(options):
                margins = self.boost(name, **options)
                numpy.testing.assert_array_equal(self.scores(name).astype("float32"), margins)

    def test_a_text_is_read_through_a_column_for_each_value(self):
        draw = random.Random(1)
        kinds = {"ATTACK": ["ssh", "irc", "web"], "BENIGN": ["web", "web", "dns", "ssh"]}
        rows = synthetic_rows(600, seed=3)
        self.export([{"kind": draw.choice(kinds[row["Label"]]), **row} for row in rows])
        margins = self.boost(columns=["kind_web", "b", "kind_irc", "kind_dns"])
        numpy.testing.assert_array_equal(self.scores("x.json").astype("float32"), margins)

    def train_svm(self, labels, *flags):
        lines = (
            f"{labels[label]} 1:{row['b']} 2:7 3:{row['a']}\n"
            for label, row in zip(self.labels, self.rows)
        )
        (self.folder / "raw").write_text("".join(lines))
        with open(self.folder / "scaled", "w") as scaled:
            subprocess.run("svm-scale -s ranges raw".split(), cwd=self.folder, stdout=scaled)
        subprocess.run(["svm-train", "-q", *flags, "scaled", "svm"], cwd=self.folder, check=True)

    def test_scores_are_libsvms_whichever_label_comes_first(self):
        for labels in ((-1, 1), (0, 1), (1, 2)):
            self.train_svm(labels, "-c", "100")
            model = svmutil.svm_load_model(str(self.folder / "svm"))
            # svm-scale prints six digits, so the library is given the same scaling in full.
            lines = (self.folder / "ranges").read_text().splitlines()[2:]
            ranges = {int(i): (float(low), float(high)) for i, low, high in map(str.split, lines)}
            points = [
                {i: -1 + 2 * (float(row["?bca"[i]]) - low) / (high - low)
                 for i, (low, high) in ranges.items()}
                for row in self.rows
            ]
            values = numpy.ravel(svmutil.svm_predict(self.labels, points, model, "-q")[2])
            values *= 1 if model.get_labels()[0] == labels[1] else -1
            scores = self.scores("svm", "--scale", "ranges", "--columns", "b,c,a")
            numpy.testing.assert_allclose(scores, values, rtol=0, atol=1e-9)

    def test_a_model_that_does_not_fit_is_refused_with_the_cause(self):
        self.boost(columns="ab", named=False)
        self.assert_refused("reads 2 columns, but", "x.json")
        self.assert_refused("'z', which is not among", "x.json", "--columns", "a,z")
        self.assert_refused("balanced accuracy", "x.json", "--columns", "a,c")
        self.assert_fails("--trained-on", "models", "import", "x.json")
        (self.folder / "cut.json").write_text((self.folder / "x.json").read_text()[:500])
        self.assert_refused("not a whole model", "cut.json")
        self.boost(objective="reg:squarederror")
        self.assert_refused("its objective is", "x.json")
        self.boost(booster="dart")
        self.assert_refused("its booster is", "x.json")
        self.train_svm((0, 1), "-t", "0")
        self.assert_refused("its kernel is 'linear'", "svm")
        self.train_svm((0, 1))
        self.assert_refused("only 1 to 2", "svm", "--columns", "b,a")
        self.assert_refused("no model that driftgate reads", "flows.csv")

    def test_it_is_audited_and_serves_only_if_the_gate_commits_it(self):
        daemon = self.start("--model", self.train(), "--set", "drift.alarms=100")
        daemon.send(synthetic_rows(2048, seed=5, new_attack=True))
        self.boost()
        self.run_program("models", "import", "x.json", "--trained-on", "flows.csv")
        daemon.await_probe()
        self.assertEqual(daemon.status().incumbent.version, 1)
        audit = self.json("proposals", 1)["audit"]
        self.assertEqual((audit["challenger"]["learner"], audit["comparable"]), ("xgboost", False))
        daemon.answer_probe()
        self.assertEqual(daemon.status().incumbent.version, 2)


if __name__ == "__main__":
    unittest.main()
