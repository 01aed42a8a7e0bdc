#include <cmath>

#include "lib/ingest/lines.h"
#include "tests/ingest/reading.h"

namespace driftgate {
namespace {

class LogsTest : public ReadingTest {
 protected:
  // The flows and their features without the source's names for them, or the error.
  std::string Flows(std::string_view text) {
    if (const absl::Status status = Read(text); !status.ok()) return MessageOf(status);
    std::string flows = inputs_->schema().feature_set();
    for (size_t row = 0; row < batch_.size(); ++row) {
      v1::Flow flow;
      batch_.ToProto(row, flow);
      flow.clear_source_id();
      flows += "\n" + Dump(ToJson(flow));
    }
    return flows;
  }

  int64_t Count(v1::Label label) const {
    int64_t count = 0;
    for (size_t row = 0; row < batch_.size(); ++row) count += batch_.record(row).label == label;
    return count;
  }
};

TEST_F(LogsTest, EveryMonitorGivesTheSameFlowsAndFeatures) {
  const std::string expected = Flows(ZeekLog());
  EXPECT_THAT(expected, testing::StartsWith("counters.v1\n"));
  const FlowRecord first = batch_.record(0);
  EXPECT_EQ(first.source_id, "C1");
  EXPECT_EQ(FormatTime(*first.end), "2024-03-04T10:00:02.750000Z");
  EXPECT_EQ(first.bytes_bwd, 1200);
  EXPECT_DOUBLE_EQ(batch_.numbers(0)[0], std::log1p(1500));
  for (const std::string_view log : {kZeekJson, kEve, kArgus}) {
    EXPECT_EQ(Flows(log), expected);
    EXPECT_THAT(warnings(), IsEmpty());
  }
}

TEST_F(LogsTest, LogsAsPeopleSaveThemGiveTheCleanResult) {
  const std::string expected = Flows(ZeekLog());
  std::vector<std::string> variants = {
      With(ZeekLog(), {{"\t", ","}}),
      With(ZeekLog(), {{"\t", "    "}}),
      With(ZeekLog(), {{"\n", "\t\t\n"}}),
      With(ZeekLog(), {{"1709546401.250000", "2024-03-04T10:00:01.25Z"}}),
      With(kZeekJson, {{"1709546401.25", R"("2024-03-04T10:00:01.250000Z")"}}),
      With(kZeekJson, {{"1709546401.25", "1709546401250"}}),
      With(kZeekJson, {{"id.", "id_"}, {":443", R"( : "443")"}, {":600", ":600.0"}}),
      With(kZeekJson, {{R"("proto":"icmp")", R"("proto":"icmp","duration":null)"}}),
      With(kArgus, {{",", "\t"}}),
      With(kArgus, {{",", ";"}, {"1.500000", "1,5"}, {"0.000000", "0"}}),
      "Argus records\n" + With(kArgus, {{"StartTime", "start time"}}),
  };
  for (const std::string& log :
       {ZeekLog(), std::string(kZeekJson), std::string(kEve), std::string(kArgus)}) {
    variants.insert(variants.end(),
                    {With(log, {{"\n", "\r\n"}}), With(log, {{"\n", "\r"}}), "\xef\xbb\xbf" + log,
                     "\n" + With(log, {{"\n", "\n \n"}}), log.substr(0, log.size() - 1)});
  }
  for (const std::string& variant : variants) {
    EXPECT_EQ(Flows(variant), expected) << variant;
    EXPECT_THAT(skipped(), IsEmpty()) << variant;
  }
}

TEST_F(LogsTest, FollowsZeeksHeaderWhenItChanges) {
  ASSERT_OK(Read(ZeekLog() + "#close\t2024\n" +
                 With(ZeekLog(), {{"orig_pkts", "resp_pkts"}, {"resp_pkts", "orig_pkts"}}) +
                 "#fields\tts\tquery\n1709546403\texample.org\n"));
  ASSERT_EQ(batch_.size(), 4);
  EXPECT_EQ(batch_.record(0).packets_fwd, 5);
  EXPECT_EQ(batch_.record(2).packets_fwd, 4);
  EXPECT_THAT(skipped(), ElementsAre(Pair("not_a_conn_log", 1)));
}

TEST_F(LogsTest, ReadsZeeksLabelsAfterTabsOrSpaces) {
  for (const std::string gap : {"\t", "   "}) {
    ASSERT_OK(Read(With(
        ZeekLog(), {{"resp_ip_bytes", "resp_ip_bytes" + gap + "label" + gap + "detailed-label"},
                    {"1200\n", "1200" + gap + "Benign" + gap + "-\n"},
                    {"\t0\n", "\t0" + gap + "Malicious" + gap + "Port scan\n"}})));
    EXPECT_EQ(batch_.record(0).label, v1::LABEL_BENIGN);
    EXPECT_EQ(batch_.record(1).label, v1::LABEL_ATTACK);
    EXPECT_EQ(batch_.record(1).family, "Port scan");
  }
}

TEST_F(LogsTest, AnAbsentCounterIsNeverAZero) {
  ASSERT_OK(Read(With(kZeekJson, {{R"("orig_pkts":5,)", ""}})));
  EXPECT_EQ(batch_.size(), 1);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("line 1 is skipped: it has no 'orig_pkts'")));
  ASSERT_OK(Read(With(ZeekLog(), {{"\t443\t", "\t70000\t"}})));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("line 4 is skipped: 'id.resp_p' holds '70000'")));
}

TEST_F(LogsTest, ABadLineIsCountedAndTheNextIsRead) {
  const std::string cut(kEve.substr(0, 150));
  ASSERT_OK(Read("ow\"}}\n" + cut + "\n{}{}\n" + std::string(kEveAlert).append(kEve)));
  EXPECT_EQ(batch_.size(), 2);
  EXPECT_THAT(skipped(), ElementsAre(Pair("bad_json", 3), Pair("not_a_flow_event", 1)));
}

TEST_F(LogsTest, HandsOnSuricatasAlerts) {
  options_.sightings = true;
  ASSERT_OK(Read(kEveAlert));
  ASSERT_OK(Read(std::string(kEveAlert).append(kEve)));
  ASSERT_EQ(batch_.sightings().size(), 1);
  const auto& alert = std::get<SignatureAlert>(batch_.sightings()[0].what);
  EXPECT_EQ(alert.signature_id, 2100498);
  EXPECT_EQ(alert.flow.src_port, 443);
  EXPECT_EQ(alert.flow.source_id, batch_.record(0).source_id);
  EXPECT_EQ(FormatTime(*alert.flow.start), "2024-03-04T10:00:02.000000Z");
}

TEST_F(LogsTest, KnowsTheMonitorsNamesOfRareProtocols) {
  ASSERT_OK(Read(With(kEve, {{"TCP", "IPv6"}})));
  EXPECT_EQ(batch_.record(0).proto, 41);
}

TEST_F(LogsTest, SaysWhenAProtocolIsUnknown) {
  for (const std::string& log : {With(kArgus, {{"tcp", "tpc"}}), With(kEve, {{"TCP", "tpc"}})}) {
    ASSERT_OK(Read(log));
    EXPECT_EQ(batch_.record(0).proto, std::nullopt);
    EXPECT_THAT(warnings(), ElementsAre(HasSubstr("'tpc' is no known protocol")));
  }
}

TEST_F(LogsTest, SaysWhenThereIsNoLinkHeaderToRemove) {
  const std::string raw = With(kArgus, {{",98,98,", ",28,28,"}});
  ASSERT_OK(Read(raw));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("logs.link_header_bytes")));
  options_.link_header_bytes = 0;
  ASSERT_OK(Read(raw));
  EXPECT_EQ(batch_.record(0).bytes_fwd, 670);
}

TEST_F(LogsTest, ArgusWithoutPacketsEachWayIsATableByDefault) {
  const std::string log = With(kArgus, {{"SrcPkts", "sTos"}});
  ASSERT_OK(Read(log));
  EXPECT_EQ(inputs_->schema().feature_set(), "table");
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("lacks 'SrcPkts'")));
  options_.features = "counters.v1";
  EXPECT_THAT(Read(With(log, {{"TotPkts", "dTos"}})), FailsWith("lacks 'SrcPkts'"));
}

TEST_F(LogsTest, RefusesWhatItCannotReadAndSaysWhy) {
  const v1::FeatureSchema packets = FindFeatureSet("packets.v1").value()->Schema();
  EXPECT_THAT(Read(ZeekLog(), &packets), FailsWith("train with --features counters.v1"));
  EXPECT_THAT(Read("[" + std::string(kEve) + "]"), FailsWith("jq -c '.[]'"));
  EXPECT_THAT(Read(With(kZeekJson, {{"{", "{\n"}})), FailsWith("span lines"));
  EXPECT_THAT(Read(R"({"a":1})"), FailsWith("no flow log of Zeek"));
  EXPECT_THAT(Read(ZeekLog() + std::string(2 * kMaxLogLineBytes, 'x')),
              FailsWith("line 6 is over the limit"));
  EXPECT_EQ(batch_.size(), 2);
}

TEST_F(LogsTest, HostContextCarriesOverFromFileToFile) {
  options_.default_features = "packets.v1+hosts";
  ASSERT_OK(ReadFiles({scratch_.Write("conn.log", ZeekLog()), scratch_.Write("eve.json", kEve)}));
  EXPECT_EQ(inputs_->schema().feature_set(), "counters.v1+hosts");
  EXPECT_DOUBLE_EQ(batch_.numbers(3).last(kHostFeatures.size())[0], std::log1p(4));
}

TEST_F(LogsTest, ReadsEveryFlowOfThePublishedLogs) {
  SKIP_WITHOUT_TEST_DATA();
  using Counts = std::array<int64_t, 3>;
  for (const auto& [name, counts] : std::map<std::string, Counts>{
           {"samples/zeek/conn-labelled-ctu-sme-11.tsv.log", {766, 44, 719}},
           {"samples/zeek/conn-mixed.json.log", {576, 0, 0}},
           {"samples/zeek/conn-scan-horizontal.tsv.log", {41, 0, 0}},
           {"samples/zeek/conn-scan-vertical.json.log", {50, 0, 0}},
           {"samples/zeek/conn-zat.tsv.log", {360, 0, 0}},
           {"samples/zeek/conn-zat-date-issue.tsv.log", {3, 0, 0}},
           {"samples/eve/home-net.eve.json.gz", {3512, 0, 0}},
           {"samples/argus/labelled-mixed.tab.binetflow", {296, 0, 277}},
           {"samples/argus/portscan.binetflow", {66, 0, 0}},
           {"data/streams/iot23-34-1.conn.log.gz", {23145, 1923, 21222}}}) {
    ASSERT_OK(ReadFiles({TestData(name)}));
    const auto flows = static_cast<int64_t>(batch_.size());
    EXPECT_EQ((Counts{flows, Count(v1::LABEL_BENIGN), Count(v1::LABEL_ATTACK)}), counts) << name;
    EXPECT_THAT(warnings(), IsEmpty()) << name;
  }
}

TEST_F(LogsTest, AnExportersTemplatesCarryOverFromFileToFile) {
  SKIP_WITHOUT_TEST_DATA();
  options_.features = "counters.v1+hosts";
  const std::string raw = TestData("samples/netflow/raw/netflow9_test_paloalto_panos_");
  EXPECT_THAT(ReadFiles({raw + "data.dat"}), FailsWith("found no flows"));
  ASSERT_OK(ReadFiles({raw + "tpl.dat", raw + "data.dat"}));
  EXPECT_DOUBLE_EQ(batch_.numbers(0).last(kHostFeatures.size())[0], std::log1p(1));

  options_.format = "netflow";
  const std::string captured = TestData("samples/netflow/pcap/akvorado-");
  ASSERT_OK(ReadFiles({captured + "template.pcap", captured + "data.pcap"}));
  EXPECT_EQ(batch_.size(), 4);
}

TEST_F(LogsTest, SuricatasFlowsAreThoseOfItsCapture) {
  SKIP_WITHOUT_TEST_DATA();
  options_.features = "counters.v1";
  for (const std::string name : {"samples/eve/ldap", "samples/eve/dns-tcp"}) {
    ASSERT_OK(ReadFiles({TestData(name + ".eve.json"), TestData(name + ".pcap")}));
    ASSERT_EQ(batch_.size(), 2);
    const FlowRecord& logged = batch_.record(0);
    const FlowRecord& metered = batch_.record(1);
    EXPECT_EQ(logged.start, metered.start);
    EXPECT_EQ(logged.end, metered.end);
    EXPECT_EQ(logged.packets_bwd, metered.packets_bwd);
    EXPECT_EQ(logged.bytes_fwd, metered.bytes_fwd);
  }
}

}  // namespace
}  // namespace driftgate
