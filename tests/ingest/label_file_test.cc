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

TEST(LabelFile, TakesTheWordsThatAnalystsType) {
  for (const char* word : {"False Positive", "FP", "false-positive", "Benign.", "benign positive",
                           "Not malicious", "\uff42\uff45\uff4e\uff49\uff47\uff4e", "0"}) {
    EXPECT_THAT(LabelsIn(fmt::format("flow_id,verdict\nr-1,{}\n", word)),
                ElementsAre(HasSubstr("LABEL_BENIGN")))
        << word;
  }
  for (const char* word : {"True Positive", "tp", "Malicious", "false_negative", "1.0"}) {
    EXPECT_THAT(LabelsIn(fmt::format("flow_id,label\nr-1,{}\n", word)),
                ElementsAre(HasSubstr("LABEL_ATTACK")))
        << word;
  }
  EXPECT_THAT(LabelsIn("r-1,benign?\nr-2,Unknown\nr-3,-1\n"),
              ElementsAre(HasSubstr("LABEL_UNSURE"), HasSubstr("LABEL_UNSURE"),
                          HasSubstr("'-1' is not benign")));
}

TEST(LabelFile, TakesZeeksAndSuricatasIdsForTheInputsOwn) {
  EXPECT_THAT(LabelsIn("ts,uid,label\n60.5,CAb1,attack\n"),
              ElementsAre(R"(source_id: "CAb1" label: LABEL_ATTACK)"));
  EXPECT_THAT(LabelsIn("flow_id,label\n1234567890123456,attack\n\"1,234,567\",attack\n"
                       "1.23457E+15,attack\n"),
              ElementsAre(HasSubstr(R"(source_id: "1234567890123456")"),
                          HasSubstr(R"(source_id: "1234567")"), HasSubstr("has rounded")));
}

TEST(LabelFile, AnIdThatPandasWroteAsAFloatIsWhole) {
  EXPECT_THAT(LabelsIn("source_id,label\n17.0,1.0\n"),
              ElementsAre(R"(source_id: "17" label: LABEL_ATTACK)"));
}

TEST(LabelFile, FallsBackOnTheCommunityIdOfAnIdThatTheDaemonMayNotKnow) {
  const Scratch scratch;
  const auto rows = ReadLabelFile(
      scratch.Write("labels.csv", "timestamp,flow_id,community_id,label\n60,71,1:x,attack\n"), {});
  ASSERT_OK(rows);
  EXPECT_EQ(rows->front().label->source_id(), "71");
  EXPECT_EQ(rows->front().fallback->community_id(), "1:x");
}

TEST(LabelFile, TakesASiemsExport) {
  // The example of the Community ID's specification.
  const auto found = ElementsAre(
      R"(community_id: "1:LQU9qZlK+B5F3KDmev6m5PMibrg=" time { seconds: 60 } label: LABEL_ATTACK)");
  EXPECT_THAT(LabelsIn("_id,\"@timestamp\",network.community_id,label\n"
                       "x1,\"Jan 1, 1970 @ 00:01:00.000\",1:LQU9qZlK+B5F3KDmev6m5PMibrg=,TP\n"),
              found);
  EXPECT_THAT(LabelsIn("_time,src,src_port,dest,dest_port,transport,Disposition\n"
                       "1970-01-01T01:01:00+0100,128.232.110.120,\"34,855\",66.35.250.204,80,tcp,"
                       "True Positive\n"),
              found);
}

}  // namespace
}  // namespace driftgate
