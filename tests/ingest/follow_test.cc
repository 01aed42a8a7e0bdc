#include "lib/ingest/follow/follow.h"

#include <fstream>

#include "lib/ingest/lines.h"
#include "tests/ingest/reading.h"

namespace driftgate {
namespace {

class FollowTest : public testing::Test {
 protected:
  static std::string Row(std::string_view uid) {
    return With(kZeekRows.substr(0, kZeekRows.find('\n') + 1), {{"C1", std::string(uid)}});
  }
  static std::string Log(std::string_view uid) { return std::string(kZeekHeader) + Row(uid); }

  void Append(const std::string& name, std::string_view text) const {
    std::ofstream(scratch_.Path(name), std::ios::app) << text;
  }
  void Rewrite(const std::string& name, std::string_view text) const {
    std::ofstream(scratch_.Path(name)) << text;
  }
  void Rename(const std::string& from, const std::string& to) const {
    std::filesystem::rename(scratch_.Path(from), scratch_.Path(to));
  }

  // Starts a source or, if there is one, restarts it.
  void Start(const std::string& name = "conn.log") {
    const std::string checkpoint = source_ ? source_->Checkpoint() : "";
    source_ = Follow(scratch_.Path(name), options_, schema_, checkpoint, report_).value();
  }

  // The ids of the flows that one poll gives, a second after the last, and then any error.
  std::vector<std::string> Poll(size_t limit = 1000) {
    batch_.Reset(schema_);
    const absl::Status status = source_->Poll(batch_, limit, {}, now_ += std::chrono::seconds(1));
    std::vector<std::string> ids;
    for (size_t row = 0; row < batch_.size(); ++row) ids.push_back(batch_.record(row).source_id);
    if (!status.ok()) ids.push_back(MessageOf(status));
    return ids;
  }

  Scratch scratch_;
  InputOptions options_;
  v1::FeatureSchema schema_ = FindFeatureSet("counters.v1").value()->Schema();
  ReadReport report_;
  std::unique_ptr<LiveSource> source_;
  FlowBatch batch_;
  Time now_;
};

TEST_F(FollowTest, WaitsForTheFileAndThenForEachNewline) {
  Start();
  EXPECT_THAT(Poll(), IsEmpty());
  std::vector<std::string> ids;
  for (const char byte : Log("a") + Row("b")) {
    Append("conn.log", {&byte, 1});
    const std::vector<std::string> more = Poll();
    EXPECT_TRUE(more.empty() || byte == '\n');
    ids.insert(ids.end(), more.begin(), more.end());
  }
  EXPECT_THAT(ids, ElementsAre("a", "b"));
  EXPECT_THAT(report_.skipped.counts(), IsEmpty());
}

TEST_F(FollowTest, PairedRowsGiveEachFlowOnceAcrossRestarts) {
  std::string log = "start srcaddr dstaddr srcport dstport protocol packets bytes\n";
  std::vector<std::string> all;
  for (int i = 0; i < 700; ++i) {
    log +=
        fmt::format("{0} 10.0.0.1 10.0.0.2 {1} 53 17 1 60\n{0} 10.0.0.2 10.0.0.1 53 {1} 17 1 90\n",
                    1772445600 + 5 * i, 40'000 + i);
    all.push_back(std::to_string(2 * i + 1));
  }
  Append("vpc.log", log);
  std::vector<std::string> ids;
  for (int poll = 0; poll < 30; ++poll) {
    if (poll < 15) Start("vpc.log");
    now_ = WallTime() + std::chrono::minutes(poll);
    std::ranges::copy(Poll(90), std::back_inserter(ids));
  }
  EXPECT_EQ(ids, all);
}

TEST_F(FollowTest, AzuresDocumentIsReadAsItGrows) {
  const std::string first = R"({"records":[{"flowTuples":["100,10.0.0.1,10.0.0.2,900,22,T,I,D"]})";
  const std::string second = R"(,{"flowTuples":["160,10.0.0.1,10.0.0.2,901,22,T,I,D"]})";
  now_ = WallTime() + std::chrono::minutes(1);
  Rewrite("PT1H.json", first + "]}");
  Start("");
  EXPECT_THAT(Poll(), ElementsAre("1"));
  Rewrite("PT1H.json", first + second + "]}");
  EXPECT_THAT(Poll(), ElementsAre("2"));
}

TEST_F(FollowTest, DrainsARenamedFileBeforeItsSuccessor) {
  Append("conn.log", Log("a"));
  Start();
  EXPECT_THAT(Poll(), ElementsAre("a"));
  Rename("conn.log", "conn.log.1");
  Append("conn.log.1", Row("b"));
  Append("conn.log", Log("c"));
  EXPECT_THAT(Poll(), ElementsAre("b", "c"));
  Append("conn.log.1", Row("late") + "17095");
  EXPECT_THAT(Poll(), ElementsAre("late"));
  now_ += std::chrono::minutes(1);
  EXPECT_THAT(Poll(), IsEmpty());
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("unfinished_line", 1)));
}

TEST_F(FollowTest, NoticesTruncationEvenIfTheFileHasGrownBack) {
  Append("conn.log", Log("a") + Row("b"));
  Start();
  EXPECT_THAT(Poll(), ElementsAre("a", "b"));
  Rewrite("conn.log", Log("c"));
  EXPECT_THAT(Poll(), ElementsAre("c"));
  Rewrite("conn.log", Log("d") + Row("e"));
  EXPECT_THAT(Poll(), ElementsAre("d", "e"));
  EXPECT_THAT(report_.adjusted.counts(), ElementsAre(Pair("file_truncated", 2)));
}

TEST_F(FollowTest, ARestartGoesOnAfterTheLastFlowUnderTheLatestHeader) {
  Append("conn.log", Log("a") +
                         With(Log("b"), {{"orig_pkts", "resp_pkts"}, {"resp_pkts", "orig_pkts"}}) +
                         Row("c"));
  Start();
  EXPECT_THAT(Poll(2), ElementsAre("a", "b"));
  Start();
  Start();
  EXPECT_THAT(Poll(), ElementsAre("c"));
  EXPECT_EQ(batch_.record(0).packets_fwd, 4);
}

TEST_F(FollowTest, FindsAFileThatWasRotatedWhileNothingFollowedIt) {
  Append("conn.log", Log("a"));
  Start();
  EXPECT_THAT(Poll(), ElementsAre("a"));
  Append("conn.log", Row("b"));
  Rename("conn.log", "conn.log.1");
  Append("conn.log", Log("c"));
  Start();
  EXPECT_THAT(Poll(), ElementsAre("b", "c"));
}

TEST_F(FollowTest, ReadsEachFileOfAFolderOnceWhateverItsFormat) {
  Append("1.log", Log("a"));
  Append("2.json", kEve);
  Append("3.gz", std::string("\x1f\x8b\x08\0\n", 5));
  Append("4.binetflow", kArgus);
  Start("");
  now_ = WallTime() + std::chrono::minutes(1);
  EXPECT_THAT(Poll(), testing::UnorderedElementsAre("a", "71", "72", "1", "2"));
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("3.gz: cannot read to the end")));
  Rename("1.log", "9.log");
  Append("9.log", Row("b"));
  Start("");
  EXPECT_THAT(Poll(), ElementsAre("b"));
}

TEST_F(FollowTest, FollowsMoreFilesThanItKeepsOpen) {
  for (int i = 100; i < 300; ++i) Append(std::to_string(i), Log("first" + std::to_string(i)));
  Start("");
  EXPECT_EQ(Poll().size(), 200);
  for (int i = 100; i < 300; ++i) Append(std::to_string(i), Row("second"));
  EXPECT_EQ(Poll(), std::vector<std::string>(200, "second"));
}

TEST_F(FollowTest, FollowsATableAndKeepsCountingItsRows) {
  schema_.Clear();
  schema_.set_feature_set("table");
  schema_.add_numbers("x");
  Append("conn.log", "Flows\n\nx;label\n1;benign\n");
  Start();
  EXPECT_THAT(Poll(), ElementsAre("1"));
  Append("conn.log", "2,5;attack\n\"3;benign\n");
  Start();
  EXPECT_THAT(Poll(), ElementsAre("2"));
  EXPECT_EQ(batch_.numbers(0)[0], 2.5);
  Append("conn.log", "label;x\nattack;3\n");
  EXPECT_THAT(Poll(), ElementsAre(HasSubstr("row 7: a second header")));
  Append("conn.log", "attack;4\n");
  EXPECT_THAT(Poll(), IsEmpty());
}

TEST_F(FollowTest, SkipsALinePastTheLimit) {
  Append("conn.log", Log("a") + std::string(3 * kMaxLogLineBytes, 'x') + "\n" + Row("b"));
  Start();
  EXPECT_THAT(Poll(), ElementsAre("a", "b"));
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("line_too_long", 1)));
}

TEST_F(FollowTest, RefusesOffsetsThatItCannotRead) {
  EXPECT_THAT(Follow("log", options_, schema_, "follow 3\n", report_), FailsWith("'follow 3'"));
  EXPECT_THAT(Follow("log", options_, schema_, "follow 2\n\xff", report_), FailsWith("damaged"));
  EXPECT_THAT(Follow("log", options_, schema_, "follow 1\n7 x\n", report_), FailsWith("damaged"));
}

}  // namespace
}  // namespace driftgate
