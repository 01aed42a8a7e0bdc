// Every way of rotating a log, while it is followed and while it is not.
#include <sys/stat.h>

#include "lib/base/text.h"
#include "tests/ingest/log_files.h"

namespace driftgate {
namespace {

// Follows the file if the parameter is its name, and else its folder.
class RotationTest : public LogFilesTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Write("eve.json", EveFlow(1, 1));
    Restart();
    ASSERT_THAT(Poll(), ElementsAre("1"));
  }

  void Restart() { Start(GetParam()); }
  void Truncate(size_t hole = 0) const {
    std::filesystem::resize_file(scratch_.Path("eve.json"), 0);
    std::filesystem::resize_file(scratch_.Path("eve.json"), hole);
  }
  // Moves the log away, as a new file.
  void Archive(const std::string& name) const {
    Write(name, Text("eve.json"));
    Remove("eve.json");
  }

  void ExpectNothingMore() {
    EXPECT_THAT(Poll(), IsEmpty());
    Restart();
    EXPECT_THAT(Poll(), IsEmpty());
    EXPECT_THAT(report_.skipped.counts(), IsEmpty());
  }
};

TEST_P(RotationTest, FinishesLogsThatWereCompressedWhileItWasDown) {
  Append("eve.json", EveFlow(2, 2));
  Archive("eve.json.3.gz");
  Write("eve.json.2.zst", EveFlow(3, 3));
  Write("old/eve.json-20260302", EveFlow(4, 4));
  Write("eve.json", EveFlow(5, 5));
  Restart();
  EXPECT_THAT(Poll(), ElementsAre("2", "3", "4", "5"));
  ExpectNothingMore();
}

TEST_P(RotationTest, FinishesTheCopyOfALogThatWasTruncatedWhileItWasDown) {
  Append("eve.json", EveFlow(2, 2));
  Write("eve.json.1", Text("eve.json"));
  Truncate();
  Append("eve.json", EveFlow(3, 3));
  Restart();
  EXPECT_THAT(Poll(), ElementsAre("2", "3"));
  ExpectNothingMore();
}

TEST_P(RotationTest, ReadsOnlyTheUnreadEndOfACopy) {
  Write("eve.json.1", Text("eve.json").substr(0, 30));
  EXPECT_THAT(Poll(), IsEmpty());
  Append("eve.json", EveFlow(2, 2));
  Append("eve.json.1", Text("eve.json").substr(30));
  Truncate();
  Append("eve.json", EveFlow(3, 3));
  EXPECT_THAT(Poll(), ElementsAre("2", "3"));
  Write("eve.json.2.gz", Text("eve.json.1"));
  Remove("eve.json.1");
  ExpectNothingMore();
}

TEST_P(RotationTest, ACopyThatIsBehindItsLogAddsNothing) {
  Write("eve.json.1", Text("eve.json"));
  Append("eve.json", EveFlow(2, 2));
  EXPECT_THAT(Poll(), ElementsAre("2"));
  Truncate();
  ExpectNothingMore();
}

TEST_P(RotationTest, ReadsPastTheHoleOfAWriterThatKeptItsOffset) {
  Truncate(size_t{1} << 30);
  EXPECT_THAT(Poll(), IsEmpty());
  Append("eve.json", EveFlow(2, 2));
  EXPECT_THAT(Poll(), ElementsAre("2"));
  Append("eve.json", std::string(100'000, '\0') + EveFlow(3, 3));
  Restart();
  EXPECT_THAT(Poll(), ElementsAre("3"));
  ExpectNothingMore();
}

TEST_P(RotationTest, WaitsForAnArchiveThatIsStillBeingWritten) {
  Append("eve.json", EveFlow(2, 2));
  Archive("eve.json.1.gz");
  const std::string whole = Text("eve.json.1.gz");
  scratch_.Write("eve.json.1.gz", whole.substr(0, 40));
  Restart();
  EXPECT_THAT(Poll(), IsEmpty());
  Append("eve.json.1.gz", whole.substr(40));
  EXPECT_THAT(Poll(), ElementsAre("2"));
  EXPECT_FALSE(report_.skipped.counts().contains("unreadable_file"));
}

TEST_P(RotationTest, CountsALogThatWentWhileItWasDownOnce) {
  Write("eve.json", EveFlow(3, 3));
  Restart();
  EXPECT_THAT(Poll(), ElementsAre("3"));
  Restart();
  EXPECT_THAT(Poll(), IsEmpty());
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("file_gone", 1)));
}

TEST_P(RotationTest, AQueryWaitsForItsAnswerAcrossARestartButNotForEver) {
  Append("eve.json", EveQuery("answered", 2, 2) + EveQuery("unanswered", 3, 2));
  EXPECT_THAT(Poll(), IsEmpty());
  Restart();
  Append("eve.json", EveAnswer("answered", 2, 2));
  EXPECT_THAT(Poll(), ElementsAre("answered"));
  now_ += std::chrono::seconds(10);
  EXPECT_THAT(Poll(), ElementsAre("unanswered"));
  ExpectNothingMore();
}

TEST_P(RotationTest, GoesOnFromTheFirstFormOfCheckpoint) {
  struct stat info{};
  ASSERT_EQ(stat(scratch_.Path("eve.json").c_str(), &info), 0);
  const std::string checkpoint = fmt::format("follow 1\n{} {} 1 {} \n", info.st_ino, info.st_size,
                                             StableHash(Text("eve.json")));
  Write("eve.json.1.gz", EveFlow(9, 0));
  Append("eve.json", EveFlow(2, 2));
  source_ = Follow(scratch_.Path(GetParam()), options_, schema_, checkpoint, report_).value();
  Restart();
  EXPECT_THAT(Poll(), ElementsAre("2"));
  ExpectNothingMore();
}

INSTANTIATE_TEST_SUITE_P(FileOrFolder, RotationTest, testing::Values("eve.json", ""));

// The daemon stores a first checkpoint as it starts, and may be killed at any time after that.
class FirstCheckpointTest : public LogFilesTest, public testing::WithParamInterface<bool> {};

TEST_P(FirstCheckpointTest, FindsLogsThatWereRotatedBeforeAnyRecordWasRead) {
  const std::string earlier = Write("conn.log.0.gz", ConnHeader() + ConnRow("before", -100));
  std::filesystem::last_write_time(
      earlier, std::filesystem::last_write_time(earlier) - std::chrono::seconds(5));
  const std::string log = Write("conn.log", ConnHeader());
  source_ = Follow(log, options_, schema_, FirstFollowCheckpoint(log, WallTime()), report_).value();
  if (const bool polled = GetParam(); polled) {
    EXPECT_THAT(Poll(), IsEmpty());
  }
  Write("conn.log.1.gz", ConnHeader() + ConnRow("a", 0));
  Write("conn.log.2", ConnHeader() + ConnRow("b", 10));
  Write("conn.log", ConnHeader() + ConnRow("c", 20));
  Start("conn.log");
  EXPECT_THAT(Poll(), ElementsAre("a", "b", "c"));
  Start("conn.log");
  EXPECT_THAT(Poll(), IsEmpty());
  EXPECT_THAT(report_.skipped.counts(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(PolledOrNot, FirstCheckpointTest, testing::Bool());

// Follows the conn log in `current`, or that folder.
class ZeekctlTest : public LogFilesTest, public testing::WithParamInterface<std::string> {};

TEST_P(ZeekctlTest, FindsTheArchivesOfCurrentButNoneFromBeforeItBegan) {
  Write("2026-03-02/conn.09:00:00-10:00:00.log.gz", ConnHeader() + ConnRow("before", -100));
  Write("current/conn.log", ConnHeader() + ConnRow("a", 0));
  Write("current/dns.log", std::string(kDnsHeader) + DnsRow("first", 0));
  Start(GetParam());
  EXPECT_THAT(Poll(), ElementsAre("first", "a"));
  Write("2026-03-02/conn.10:00:00-11:00:00.log.gz", Text("current/conn.log") + ConnRow("b", 50));
  Write("2026-03-02/dns.10:00:00-11:00:00.log.gz", Text("current/dns.log") + DnsRow("second", 50));
  Write("2026-03-02/conn.09:00:00-10:00:00.log.gz", ConnHeader() + ConnRow("before", -100));
  Write("current/conn.log", ConnHeader() + ConnRow("c", 3600));
  Remove("current/dns.log");
  Start(GetParam());
  EXPECT_THAT(Poll(), ElementsAre("second", "b", "c"));
}

INSTANTIATE_TEST_SUITE_P(FileOrFolder, ZeekctlTest, testing::Values("current/conn.log", "current"));

}  // namespace
}  // namespace driftgate
