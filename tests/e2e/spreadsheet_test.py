"""No table that driftgate writes holds a formula, and each reads back as the text it was given."""

import csv
import io
import json
import unittest

from harness import Case, synthetic_rows

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", '=T("a,b")', "＝1+1"]


class SpreadsheetTest(Case):
    def setUp(self):
        super().setUp()
        rows = synthetic_rows(1400, seed=1)
        for number, row in enumerate(rows):
            row["id"] = f"=A{number}"
            row["=kind"] = FORMULAS[number % len(FORMULAS)]
            if row["Label"] == "ATTACK":
                row["Label"] = "=worm" if number % 2 else "scan"
        self.table = self.write_csv("t.csv", rows)

    def assert_guarded(self, sheet):
        rows = list(csv.DictReader(io.StringIO(sheet)))
        self.assertEqual({row["'=kind"] for row in rows}, {f"'{text}" for text in FORMULAS})
        for cell in [*rows[0], *(cell for row in rows for cell in row.values())]:
            self.assertNotRegex(cell, r"^\s*([=+@＝]|-\D)")

    def test_flows_read_back_as_they_were(self):
        sheet = self.run_program("flows", self.table, "--csv").stdout
        self.assert_guarded(sheet)
        self.assertEqual(self.run_program("flows", "-", "--csv", stdin=sheet).stdout, sheet)
        self.run_program("train", self.table, "--out", "m")
        self.run_program("score", "-", "--model", "m", "--verdicts", "v", stdin=sheet)
        verdicts = (self.folder / "v").read_text().splitlines()
        self.assertEqual(json.loads(verdicts[0])["source_id"], "=A0")

    def test_a_texts_own_apostrophe_is_kept(self):
        table = self.write_csv("t.csv", [{"id": name, "x": 1} for name in ("''=1", "'a")])
        sheet = self.run_program("flows", table, "--csv").stdout
        flows = self.json("flows", "-", stdin=sheet)["flows"]
        self.assertEqual([flow["source_id"] for flow in flows], ["'=1", "'a"])

    def test_pools(self):
        pools = ("--reference", "old.csv", "--current", "new.csv")
        self.run_program("split", self.table, "--hold-out", "scan", *pools)
        self.assert_guarded((self.folder / "old.csv").read_text())
        self.assert_guarded((self.folder / "new.csv").read_text())

    def test_exported_labels_can_be_imported(self):
        self.run_program("train", self.table, "--out", "m")
        self.start("--model", self.folder / "m")
        self.run_program("labels", "import", self.table)
        sheet = self.run_program("labels", "export").stdout
        self.assert_guarded(sheet)
        self.assertEqual(self.json("labels", "import", "-", stdin=sheet)["flows"], 1400)


if __name__ == "__main__":
    unittest.main()
