"""The pages of `replay --report` and `study --report`, read as a browser would parse them."""

import html.parser
import json
import re
import unittest
from xml.etree import ElementTree

from harness import DATA, Case, needs_data, synthetic_rows

MARKUP = "\"'><img src=x onerror=alert(1)>&amp;{}"
STUDY = "--seeds 3 --windows 30 --sizes 64 --set training.per_class=200".split()


class Page(html.parser.HTMLParser):
    """A page as a tree. A tag that is not closed in order is an error."""

    def __init__(self, path):
        super().__init__()
        self.builder = ElementTree.TreeBuilder()
        self.source = path.read_text()
        self.markup = self.source.partition("<script>")[0]
        self.feed(self.source.removeprefix("<!DOCTYPE html>").strip())
        self.root = self.builder.close()
        self.root.find("body").remove(self.root.find("body/script"))
        self.text = "".join(self.root.find("body").itertext())

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        if tag in ("meta", "br"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)

    def sections(self):
        return {section.findtext("h2"): section for section in self.root.iter("section")}

    def results(self):
        rows = self.sections()["Summary"].iterfind(".//tbody/tr")
        return {row[0].text: {cell.get("data-name"): cell.text for cell in row[1:]} for row in rows}


def layers(element, *shapes):
    specs = [json.loads(chart.get("data-spec")) for chart in element.iter("driftgate-chart")]
    return [layer for spec in specs for layer in spec["layers"] if layer["shape"] in shapes]


def marked(figure, kind):
    marks = [point for layer in layers(figure, "triangles", "columns") for point in layer["points"]]
    titles = [mark.get("title", "") for mark in marks]
    word = "promotion" if kind == "commit" else kind
    return sum(int(title.split()[0]) for title in titles if word in title)


def drifting_rows():
    return synthetic_rows(3000, seed=1) + synthetic_rows(6000, seed=2, new_attack=True)


class ReportTest(Case):
    def report(self, *arguments, **options):
        result = self.json(*arguments, "--report", "r.html", **options)
        return result, Page(self.folder / "r.html")

    def pools(self, column="c"):
        def pool(name, **options):
            rows = synthetic_rows(2000, **options)
            return self.write_csv(name, [{column: row.pop("c"), **row} for row in rows])

        old, new = pool(f"{column}.csv", seed=1), pool("new.csv", seed=2, new_attack=True)
        return "study", "--reference", old, "--current", new, *STUDY

    def assert_rates(self, row, result):
        self.assertEqual(
            [row["Balanced accuracy"], row["Recall"], row["False-positive rate"]],
            [f"{100 * result[key]:.2f}%" for key in ("balanced_accuracy", "recall", "fpr")],
        )

    def test_a_replays_page_agrees_with_its_json_and_changes_nothing(self):
        replay = ("replay", self.write_csv("all.csv", drifting_rows()), "--train-flows", 1000)
        replay += ("--policies", "auto,always", "--label-budget", 1200)
        result, page = self.report(*replay)
        self.assertEqual(result, self.json(*replay))
        self.assertEqual(page.source, self.report(*replay)[1].source)
        self.assert_rates(page.results()["never"], result["never_adapt"])
        figures = page.sections()["Balanced accuracy over time"].iter("figure")
        for policy, figure in zip(result["policies"], figures, strict=True):
            row = page.results()[policy["policy"]]
            self.assert_rates(row, policy)
            self.assertEqual(row["Labels"], f"{policy['labels']:,}")
            self.assertGreater(policy["commits"], 0)
            self.assertEqual(marked(figure, "commit"), policy["commits"])
            self.assertEqual(marked(figure, "rollback"), policy["rollbacks"])

    @needs_data
    def test_rollbacks_on_real_traffic_are_marked(self):
        stream = DATA / "data/streams/unsw-nb15-testing.csv.gz"
        result, page = self.report("replay", stream, "--train-flows", 2000)
        self.assertGreater(result["rollbacks"], 0)
        for figure in page.root.iter("figure"):
            self.assertEqual(marked(figure, "commit"), result["commits"])
            self.assertEqual(marked(figure, "rollback"), result["rollbacks"])

    def test_the_policy_never_lies_on_the_curve_of_never_adapting(self):
        table = self.write_csv("all.csv", drifting_rows())
        _, page = self.report("replay", table, "--train-flows", 1000, "--policy", "never")
        self.assertIn("No model was promoted", page.text)
        reference, curve = layers(page.sections()["Balanced accuracy over time"], "line")
        self.assertEqual(curve.get("points"), reference.get("points"))
        self.assertGreater(len({(point["x"], point["y"]) for point in curve["points"]}), 40)

    def test_only_what_the_labels_can_measure_is_drawn(self):
        model, rows = self.train(), synthetic_rows(2000, seed=3)
        for kept, words, measure in [
            ([{**row, "Label": ""} for row in rows], "has no labels", "Alert rate"),
            ([row for row in rows if row["Label"] == "ATTACK"], "is an attack", "Recall"),
            ([row for row in rows if row["Label"] == "BENIGN"], "is benign", "False-positive rate"),
        ]:
            _, page = self.report("replay", self.write_csv("t.csv", kept), "--model", model)
            self.assertIn(words, page.text)
            drawn = [name for name in page.sections() if name.endswith(" over time")]
            self.assertEqual(drawn, [f"{measure} over time"])
            self.assertNotRegex(page.markup, r"\b(nan|inf|null)\b")

    def test_a_damaged_input_is_owned_up_to(self):
        table = self.write_csv("t.csv", synthetic_rows(3000, seed=3))
        with open(self.folder / table, "a") as file:
            file.write('1,2,"3')
        _, page = self.report("replay", table, "--train-flows", 1000, status=1)
        self.assertRegex(page.text, "not read to its end.*never closed")

    def test_a_studys_page_agrees_with_its_json_whatever_the_jobs(self):
        study = (*self.pools(), "--policies", "always,point")
        result, page = self.report(*study, "--jobs", 1)
        self.assertEqual(result, self.json(*study))
        self.assertEqual(page.source, self.report(*study, "--jobs", 2)[1].source)
        for arm in result["arms"]:
            self.assert_rates(page.results()[arm["name"]], arm)
        rows = page.sections()["Contrasts"].iterfind(".//div[p]")
        for contrast, row in zip(result["contrasts"], rows, strict=True):
            text = "".join(row.find("p").itertext()).replace("−", "-")
            self.assertTrue(text.startswith(contrast["name"]))
            self.assertEqual(
                [float(figure) for figure in re.findall(r"-?\d+\.\d\d", text)],
                [round(100 * share, 2) for share in (contrast["mean"], *contrast["ci95"])],
            )
            self.assertEqual(re.sub(r"\W+", "_", row.findtext(".//strong")), contrast["verdict"])
        self.assertGreater(len(result["commit_log"]), 0)
        self.assertEqual(marked(page.root, "commit"), len(result["commit_log"]))
        self.assertIn("With under 10 seeds", page.text)

    def test_markup_in_names_stays_text_and_nothing_is_loaded(self):
        study = self.pools(column=MARKUP)
        replay = ("replay", f"{MARKUP}.csv", "--train-flows", 600)
        for command in (study, (*replay, "--set", "tls.key=/private.pem")):
            _, page = self.report(*command)
            self.assertIn(f"{MARKUP}.csv", page.text)
            self.assertIn(MARKUP, [name.text for name in page.root.iter("bdi")])
            for element in page.root.iter():
                self.assertNotIn(element.tag, ("img", "script", "link"))
                self.assertFalse({"src", "href", "onerror"} & set(element.attrib))
            self.assertNotRegex(page.markup, r"url\(|@import|private\.pem")

    def test_a_bad_path_is_refused_before_the_run(self):
        # Each run would fail too, for want of attacks to train on.
        table = self.write_csv("t.csv", [{"a": a, "Label": "BENIGN"} for a in range(100)])
        before = (self.folder / table).read_bytes()
        for *command, other in [
            ("replay", table, "--train-flows", 50, "--verdicts"),
            ("study", "--reference", table, "--current", table, "--csv"),
        ]:
            self.assert_fails("cannot write absent/r.html", *command, "--report", "absent/r.html")
            self.assert_fails("cannot write .", *command, "--report", ".")
            self.assert_fails("would replace the input", *command, "--report", table, status=2)
            self.assert_fails("would replace the input", *command, other, table, status=2)
            self.assert_fails("two outputs", *command, "--report", "r", other, "./r", status=2)
            self.run_program(*command, "--report", "r.html", status=1)
        self.assertEqual([path.read_bytes() for path in self.folder.iterdir()], [before])


if __name__ == "__main__":
    unittest.main()
