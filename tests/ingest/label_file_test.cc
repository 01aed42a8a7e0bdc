#include "lib/ingest/tables/label_file.h"

#include "tests/support/testing.h"

namespace driftgate {
namespace {

std::vector<std::string> LabelsIn(std::string_view text) {
  const Scratch scratch;
  const auto rows = ReadLabelFile(scratch.Write("labels.csv", text), {});
  if (!rows.ok()) return {MessageOf(rows.status())};
  std::vector<std::string> labels;
  for (const LabelRow& row : *rows) {
    labels.push_back(
        row.label.ok() ? row.label->ShortDebugString()
                       : fmt::format("row {}: {}", row.row_number, MessageOf(row.label.status())));
  }
  return labels;
}

TEST(LabelFile, TakesRowsWithOrWithoutAHeader) {
  for (const char* text : {"r-1,benign\nr-2,attack\n",
                           "Answers\n\nFlow ID;Label\r\nr-1;Benign\r\nr-2;ATTACK\r\nr-3;\r\n",
                           "note\tlabel\tflow_id\nx\tbenign\tr-1\ny\tattack\tr-2\n",
                           "Answers\nr-1,benign\nr-2,attack"}) {
    EXPECT_THAT(LabelsIn(text), ElementsAre(R"(flow_id: "r-1" label: LABEL_BENIGN)",
                                            R"(flow_id: "r-2" label: LABEL_ATTACK)"))
        << text;
  }
}

TEST(LabelFile, ASlipIsReportedNotTakenForAnAttack) {
  EXPECT_THAT(
      LabelsIn("r-1,bening\nr-2,unsure\n"),
      ElementsAre("row 1: 'bening' is not benign, attack or unsure", HasSubstr("LABEL_UNSURE")));
  EXPECT_THAT(LabelsIn("hello\n"), ElementsAre(HasSubstr("found no labels")));
}

TEST(LabelFile, AnswersThatDisagreeAboutOneFlowAreBothRefused) {
  const auto conflict = HasSubstr("row 1 calls this flow benign and row 3 calls it attack");
  const auto taken = HasSubstr("LABEL_ATTACK");
  EXPECT_THAT(LabelsIn("r-1,benign\nr-2,attack\nr-1,attack\nr-2,attack\n"),
              ElementsAre(conflict, taken, conflict, taken));
}

TEST(LabelFile, TakesOtherNamesForAFlow) {
  EXPECT_THAT(LabelsIn("source_id,label\n17,attack\n"),
              ElementsAre(HasSubstr(R"(source_id: "17")")));
  EXPECT_THAT(LabelsIn("community_id,time,label\n1:x,1970-01-01T00:01:00Z,attack\n1:y,,attack\n"),
              ElementsAre(HasSubstr("time { seconds: 60 }"), HasSubstr("needs a time")));
}

}  // namespace
}  // namespace driftgate
