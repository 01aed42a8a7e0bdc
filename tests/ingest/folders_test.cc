// Folders as Zeek and Suricata leave them, read at once and followed.
#include <map>
#include <numeric>

#include <absl/strings/escaping.h>

#include "lib/base/random.h"
#include "tests/ingest/log_files.h"

namespace driftgate {
namespace {

class FoldersTest : public LogFilesTest {
 protected:
  // All that a follower gives. If `restarting`, it is replaced after every poll.
  Records FollowAll(size_t limit, bool restarting, const std::string& name = "") {
    source_.reset();
    Start(name);
    now_ = WallTime() + std::chrono::minutes(1);
    Records all;
    for (Records more; !(more = Poll(limit)).empty();) {
      all.insert(all.end(), more.begin(), more.end());
      if (restarting) Start(name);
    }
    return all;
  }

  void ExpectEveryWay(const Records& expected) {
    EXPECT_EQ(FollowAll(1000, false), expected);
    EXPECT_EQ(FollowAll(1, true), expected);
    EXPECT_EQ(ReadFolder(), expected);
  }

  static std::string TarMember(const std::string& name, std::string text) {
    std::string header(512, '\0');
    header.replace(0, name.size(), name);
    header.replace(100, 7, "0000644");
    header.replace(124, 11, fmt::format("{:011o}", text.size()));
    header.replace(148, 9, "        0");
    header.replace(257, 5, "ustar");
    header.replace(263, 2, "00");
    header.replace(148, 7,
                   fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0)) + '\0');
    text.resize((text.size() + 511) / 512 * 512);
    return header + text;
  }
};

TEST_F(FoldersTest, ReadsDatedFoldersByTimeAndListsWhatIsNoTraffic) {
  Write("2026-03-02/conn.9.log.gz", ConnHeader() + ConnRow("a", 0));
  Write("2026-03-02/conn.10.log.gz", ConnHeader() + ConnRow("b", 100));
  Write("2026-03-02/conn.11.log", "");
  Write("2026-03-02/conn-summary.9.log.gz", "\n>== Total === x\n Ports | Sources |\n 22 | a |\n");
  Write("2026-03-02/weird.9.log", "#fields\tts\tname\n1772445600.0\tbad\n");
  Write("spool/conn.log", ConnHeader() + ConnRow("c", 200));
  Write("spool/stderr.log", "listening on eth1\n");
  Write("spool/rule_perf.csv", "sid,ticks\n1,2\n");
  Write("spool/.status", "RUNNING\n");
  std::filesystem::create_directory_symlink("spool", scratch_.Path("current"));
  std::filesystem::create_directory_symlink("..", scratch_.Path("spool/up"));
  ExpectEveryWay({"a", "b", "c"});
  EXPECT_THAT(skipped(), ElementsAre(Pair("not_traffic", 5)));
  EXPECT_THAT(warnings(),
              testing::Contains(HasSubstr("'conn-summary.9.log.gz': it is Zeek's summary")));
  EXPECT_THAT(ReadAll({scratch_.Path("2026-03-02/weird.9.log")}),
              ElementsAre(HasSubstr("no flows")));
}

TEST_F(FoldersTest, ANameComesBeforeItsFlowThoughAnotherHasAWildTime) {
  Write("conn.log", ConnHeader() + ConnRow("a", 10) + ConnRow("b", 100));
  Write("dns.log", std::string(kDnsHeader) + DnsRow("wild", 900'000'000) + DnsRow("first", 9) +
                       DnsRow("second", 99) + DnsRow("last", 500));
  const Records expected = {"wild", "first", "a", "second", "b", "last"};
  EXPECT_EQ(ReadFolder(), expected);
  EXPECT_EQ(FollowAll(1, true, "conn.log"), expected);
  EXPECT_EQ(ReadAll({scratch_.Path("conn.log"), scratch_.Path("dns.log")}), expected);
  EXPECT_THAT(ReadAll({scratch_.Path("dns.log")}), ElementsAre(HasSubstr("only names")));
}

TEST_F(FoldersTest, AnOpenConnectionCountsOnceAndIsNotLost) {
  const std::string listings = ConnRow("closes", 0, 3600, 10) + ConnRow("stays", 1, 3600, 10) +
                               ConnRow("closes", 0, 7200, 20) + ConnRow("stays", 1, 7200, 30);
  const std::string closed = ConnHeader() + ConnRow("a", 5) + ConnRow("closes", 0, 7000, 20);
  Write("open_conn.log", ConnHeader("open_conn") + listings);
  Write("conn.log", closed);
  ExpectEveryWay({"a", "closes", "stays"});
  EXPECT_EQ(flows_[2].packets_fwd, 30);
  EXPECT_THAT(ReadAll({Write("joined", closed + ConnHeader("conn_long") + listings)}),
              ElementsAre("a", "closes", "stays"));
}

TEST_F(FoldersTest, AFollowedOpenConnectionComesInPartsThatAddUp) {
  Write("open_conn.log", ConnHeader("open_conn") + ConnRow("long", 0, 3600, 10));
  Start("conn.log");
  EXPECT_THAT(Poll(), ElementsAre("long"));
  Start("conn.log");
  Append("open_conn.log", ConnRow("long", 0, 7200, 10));
  EXPECT_THAT(Poll(), IsEmpty());
  Write("conn.log", ConnHeader() + ConnRow("long", 0, 9000, 25));
  ASSERT_THAT(Poll(), ElementsAre("long"));
  EXPECT_EQ(flows_[1].packets_fwd, 15);
  EXPECT_EQ(flows_[1].start, flows_[0].end);
  EXPECT_EQ(flows_[1].outcome, v1::OUTCOME_MIDSTREAM);
}

TEST_F(FoldersTest, ASecondWriterOrACopyAddsOnlyWhatItAloneHas) {
  Write("conn.log", ConnHeader() + ConnRow("a", 0) + ConnRow("b", 10) + ConnRow("c", 20));
  Write("conn.log.gz", ConnHeader() + ConnRow("a", 0) + ConnRow("b", 10));
  Write("json_streaming_conn.1.log", ConnJson("b", 10));
  Write("json_streaming_conn.log", ConnJson("c", 20) + ConnJson("d", 30));
  ExpectEveryWay({"a", "b", "c", "d"});
  EXPECT_THAT(skipped(), ElementsAre(Pair("copy_of_a_log", 1), Pair("logged_twice", 2)));
}

TEST_F(FoldersTest, TablesWithTimesAreReadByTimeAndOneThatOnlyBeginsAlikeIsNoCopy) {
  Write("Friday.csv", "id,start,x\nfri,2026-03-06T10:00:00Z,1\n");
  Write("Monday.csv", "id,start,x\nmon,2026-03-02T10:00:00Z,1\na,2026-03-02T11:00:00Z,1\n");
  Write("Monday2.csv", "id,start,x\nmon,2026-03-02T10:00:00Z,1\nb,2026-03-02T12:00:00Z,1\n");
  EXPECT_THAT(ReadFolder(), ElementsAre("mon", "mon", "a", "b", "fri"));
}

TEST_F(FoldersTest, SaysThatACaptureBesideALogMayRepeatIt) {
  Write("in/eve.json", EveFlow(1, 0));
  // A pcap file's header alone.
  Write("in/log.pcap.1",
        absl::HexStringToBytes("d4c3b2a1020004000000000000000000ffff000001000000"));
  ASSERT_OK(ReadFiles({scratch_.Path("in")}));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("counts twice")));
}

TEST_F(FoldersTest, ReadsATarArchiveAsAFolder) {
  const std::string packed =
      Text(Write("x.gz", ConnHeader() + ConnRow("a", 5)).substr(scratch_.Path("").size()));
  Remove("x.gz");
  const std::string tar = TarMember("logs/conn.log", ConnHeader() + ConnRow("b", 50)) +
                          TarMember("../../conn.1.log.gz", packed) + TarMember("._conn.log", "x") +
                          TarMember("logs/dns.log", std::string(kDnsHeader) + DnsRow("n", 40)) +
                          std::string(1024, '\0');
  const std::string path = Write("logs.tar.gz", tar);
  ExpectEveryWay({"a", "n", "b"});
  EXPECT_THAT(ReadAll({path}), ElementsAre("a", "n", "b"));
  EXPECT_THAT(ReadAll({Write("cut.tar", tar.substr(0, 600))}),
              ElementsAre(HasSubstr("to the end")));
}

TEST_F(FoldersTest, AFollowerThatKeepsRestartingGivesWhatOneReadGives) {
  Random random(1, "logs");
  int time = 0;
  for (int hour = 0; hour < 2; ++hour) {
    std::string conn = ConnHeader();
    std::string dns(kDnsHeader);
    std::string eve;
    for (int i = 0; i < 400; ++i) {
      time += static_cast<int>(random.Below(9));
      conn += ConnRow(fmt::format("c{}-{}", hour, i), time - static_cast<int>(random.Below(60)));
      for (int j = 0; j < 3; ++j) dns += DnsRow(fmt::format("n{}", random.Below(1000)), time - j);
      eve += EveQuery(fmt::format("e{}", time), i, time);
      if (random.Below(4) != 0) eve += EveAnswer("x", i, time);
      if (random.Below(4) != 0) eve += EveFlow(1000 * hour + i, time);
    }
    const std::string suffix = fmt::format(".{}.log{}", hour, hour == 0 ? ".gz" : "");
    Write("conn" + suffix, conn);
    Write("dns" + suffix, dns);
    Write("eve" + suffix, eve);
  }
  const Records expected = ReadFolder();
  ASSERT_GT(expected.size(), 4000);
  EXPECT_EQ(FollowAll(1000, false), expected);
  EXPECT_EQ(FollowAll(97, true), expected);
}

TEST_F(FoldersTest, EveryTlsNameOfARealLogComesBeforeItsFlow) {
  SKIP_WITHOUT_TEST_DATA();
  ASSERT_OK(ReadFiles({TestData("data/timelines/trickbot.conn.log.gz"),
                       TestData("data/timelines/names/trickbot")}));
  std::vector<NameSighting> names;
  std::map<std::pair<IpAddress, IpAddress>, std::vector<std::pair<Time, Time>>> flows_so_far;
  int64_t late = 0;
  while (!batch_.blank()) {
    auto sighting = batch_.sightings().begin();
    for (size_t row = 0; row <= batch_.size(); ++row) {
      for (; sighting != batch_.sightings().end() && sighting->before_row == row; ++sighting) {
        const NameSighting& name = std::get<NameSighting>(sighting->what);
        if (name.source != v1::NAME_SOURCE_TLS) continue;
        names.push_back(name);
        late += std::ranges::count_if(
            flows_so_far[{name.client, name.addresses[0]}],
            [&](const auto& span) { return span.first <= name.time && name.time <= span.second; });
      }
      if (row == batch_.size()) break;
      const FlowRecord& flow = batch_.record(row);
      flows_so_far[{flow.src_ip, flow.dest_ip}].emplace_back(*flow.start, *flow.end);
    }
    batch_.Reset(inputs_->schema());
    ASSERT_OK(inputs_->Read(batch_, SIZE_MAX));
  }
  EXPECT_THAT(names, testing::Not(IsEmpty()));
  EXPECT_EQ(late, 0);
}

TEST_F(FoldersTest, ReadsADayOfZeekctlFolders) {
  SKIP_WITHOUT_TEST_DATA();
  options_.sightings = false;
  ReadAll({TestData("data/timelines/vps/2024-04-21")});
  const auto lasts_days = [](const FlowRecord& f) {
    return *f.end - *f.start > std::chrono::days(3);
  };
  EXPECT_EQ(std::ranges::count_if(flows_, lasts_days), 1);
  EXPECT_THAT(skipped(), ElementsAre(Pair("not_traffic", testing::Gt(100))));
}

}  // namespace
}  // namespace driftgate
