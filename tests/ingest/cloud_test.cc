// The flow logs of AWS, Azure and Google, and nfdump's CSV. All of them are synthetic.
#include "lib/base/enum_name.h"
#include "tests/ingest/reading.h"

namespace driftgate {
namespace {

constexpr std::string_view kAwsHeader =
    "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start "
    "end action log-status\n";

// Rows in AWS's default format, each given from its interface to its action.
std::string AwsRows(std::initializer_list<std::string_view> rows) {
  std::string text;
  for (const std::string_view row : rows) text += fmt::format("2 111122223333 {} OK\n", row);
  return text;
}

class CloudTest : public ReadingTest {
 protected:
  // Each as "ends packets bytes start+duration outcome", with the start in seconds.
  std::vector<std::string> Flows() {
    std::vector<std::string> flows;
    for (size_t row = 0; row < batch_.size(); ++row) {
      const FlowRecord& flow = batch_.record(row);
      flows.push_back(fmt::format(
          "{}:{}>{}:{} {}/{} {}/{} {}+{} {}", flow.src_ip.ToString(), flow.src_port.value_or(0),
          flow.dest_ip.ToString(), flow.dest_port.value_or(0), flow.packets_fwd.value_or(0),
          flow.packets_bwd.value_or(0), flow.bytes_fwd.value_or(0), flow.bytes_bwd.value_or(0),
          ToSeconds(flow.start->time_since_epoch()), ToSeconds(*flow.end - *flow.start),
          EnumName(flow.outcome)));
    }
    return flows;
  }

  std::vector<std::string> FlowsOf(std::string_view text) {
    const absl::Status status = Read(text);
    return status.ok() ? Flows() : std::vector{MessageOf(status)};
  }

  std::vector<std::string> AwsFlows(std::initializer_list<std::string_view> rows) {
    return FlowsOf(std::string(kAwsHeader) + AwsRows(rows));
  }
};

TEST_F(CloudTest, AwsRowsOfBothDirectionsAreOneFlowFromTheClient) {
  const std::string rows = AwsRows({"eni-1 10.0.0.2 10.0.0.1 443 40000 6 4 1200 100 160 ACCEPT",
                                    "eni-1 10.0.0.1 10.0.0.2 40000 443 6 5 600 110 160 ACCEPT"}) +
                           "2 111122223333 eni-1 - - - - - - - 160 220 - NODATA\n";
  const std::string table = std::string(kAwsHeader) + rows;
  for (const std::string& log :
       {table, rows, With(rows, {{"2 1111", "2026-03-02T10:00:00.000Z 2 1111"}}),
        With(table, {{" ", ","}, {"-id", "_id"}}), With(table, {{"srcaddr", "${srcaddr}"}})}) {
    EXPECT_THAT(FlowsOf(log),
                ElementsAre("10.0.0.1:40000>10.0.0.2:443 5/4 600/1200 100+60 answered"))
        << log;
    EXPECT_EQ(inputs_->schema().feature_set(), "counters.v1");
    EXPECT_THAT(warnings(), IsEmpty());
  }
}

TEST_F(CloudTest, AwsCountsTellWhatCameOfAFlow) {
  EXPECT_THAT(AwsFlows({"eni-1 192.0.2.1 10.0.0.2 50000 22 6 2 120 100 100 ACCEPT",
                        "eni-1 192.0.2.1 10.0.0.2 50000 23 6 1 60 101 101 ACCEPT",
                        "eni-1 10.0.0.2 192.0.2.1 23 50000 6 1 40 101 101 ACCEPT",
                        "eni-1 192.0.2.1 10.0.0.2 53 3389 6 1 44 102 102 REJECT",
                        "eni-1 10.0.0.2 192.0.2.9 443 50001 6 9 9000 103 103 ACCEPT",
                        "eni-1 10.0.0.2 192.0.2.9 53 50002 17 1 90 104 104 ACCEPT",
                        "eni-1 10.0.0.2 192.0.2.9 50003 443 6 5 600 105 105 ACCEPT"}),
              ElementsAre("192.0.2.1:50000>10.0.0.2:22 2/0 120/0 100+0 unanswered",
                          "192.0.2.1:50000>10.0.0.2:23 1/1 60/40 101+0 refused",
                          "192.0.2.1:53>10.0.0.2:3389 1/0 44/0 102+0 refused",
                          "192.0.2.9:50001>10.0.0.2:443 0/9 0/9000 103+0 answered",
                          "192.0.2.9:50002>10.0.0.2:53 0/1 0/90 104+0 answered",
                          "10.0.0.2:50003>192.0.2.9:443 5/0 600/0 105+0 answered"));
}

TEST_F(CloudTest, ALongConnectionIsNoSeriesOfNewOnes) {
  EXPECT_THAT(AwsFlows({"eni-1 10.0.0.1 10.0.0.2 40000 22 6 5 600 100 160 ACCEPT",
                        "eni-1 10.0.0.1 10.0.0.2 40000 22 6 1 52 160 220 ACCEPT",
                        "eni-1 10.0.0.2 10.0.0.1 22 40000 6 4 1200 100 160 ACCEPT",
                        "eni-1 10.0.0.2 10.0.0.1 22 40000 6 1 52 160 220 ACCEPT",
                        "eni-1 10.0.0.1 10.0.0.2 40000 22 6 1 52 9000 9060 ACCEPT"}),
              ElementsAre("10.0.0.1:40000>10.0.0.2:22 5/4 600/1200 100+60 answered",
                          "10.0.0.1:40000>10.0.0.2:22 1/1 52/52 160+60 midstream",
                          "10.0.0.1:40000>10.0.0.2:22 1/0 52/0 9000+60 unanswered"));
}

TEST_F(CloudTest, AFlowCountsOnceThoughTwoInterfacesLogItInTwoFiles) {
  const auto file = [&](const std::string& name, std::initializer_list<std::string_view> rows) {
    return scratch_.Write(name, std::string(kAwsHeader) + AwsRows(rows));
  };
  ASSERT_OK(
      ReadFiles({file("1.log", {"eni-1 10.0.0.1 10.0.0.2 40000 443 6 5 600 100 160 ACCEPT",
                                "eni-1 10.0.0.2 10.0.0.1 443 40000 6 4 1200 100 160 ACCEPT"}),
                 file("2.log", {"eni-2 10.0.0.1 10.0.0.2 40000 443 6 5 600 105 165 ACCEPT",
                                "eni-2 10.0.0.2 10.0.0.1 443 40000 6 4 1200 105 165 ACCEPT",
                                "eni-1 10.0.0.2 10.0.0.1 443 40000 6 1 52 160 220 ACCEPT"})}));
  EXPECT_THAT(Flows(), ElementsAre("10.0.0.1:40000>10.0.0.2:443 5/4 600/1200 100+60 answered",
                                   "10.0.0.1:40000>10.0.0.2:443 0/1 0/52 160+60 midstream"));
  EXPECT_THAT(skipped(), ElementsAre(Pair("logged_twice", 2)));
}

TEST_F(CloudTest, AwsCustomFieldsGiveTheRealEndsAndTheClient) {
  EXPECT_THAT(
      FlowsOf("vpc-id start end srcaddr dstaddr pkt-srcaddr pkt-dstaddr srcport dstport protocol "
              "tcp-flags bytes packets\n"
              "vpc-1 100 160 10.0.0.9 10.0.0.2 192.0.2.1 10.0.0.2 50000 900 6 19 1200 4\n"
              "vpc-1 100 160 10.0.0.2 10.0.0.9 10.0.0.2 192.0.2.1 900 50000 6 3 600 5\n"
              "vpc-1 101 160 192.0.2.1 10.0.0.2 - - 80 50001 6 2 44 1\n"
              "vpc-1 102 160 10.0.0.2 192.0.2.1 - - 50002 443 6 0 52 1\n"),
      ElementsAre("10.0.0.2:900>192.0.2.1:50000 5/4 600/1200 100+60 answered",
                  "192.0.2.1:80>10.0.0.2:50001 1/0 44/0 101+59 unanswered",
                  "10.0.0.2:50002>192.0.2.1:443 1/0 52/0 102+58 midstream"));
  EXPECT_THAT(Read("interface-id srcaddr dstaddr protocol bytes start\n"),
              FailsWith("it lacks 'srcport', 'dstport', 'packets'"));
  EXPECT_THAT(Read("3 vpc-1 eni-1 10.0.0.1 10.0.0.2 6 600\n"),
              FailsWith("custom fields and no header"));
}

TEST_F(CloudTest, BothFormsOfNfdumpsCsvGiveTheSameFlows) {
  const auto flows = ElementsAre("10.0.0.1:2000>10.0.0.2:50000 5/4 600/1200 60+2.5 answered",
                                 "10.0.0.1:8>10.0.0.3:0 1/1 84/84 70+0 answered");
  EXPECT_THAT(
      FlowsOf("firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows\n"
              "1970-01-01 00:01:01.000,1.500,6,10.0.0.2,50000,10.0.0.1,2000,4,1200,1\n"
              "1970-01-01 00:01:00.000,1.500,6,10.0.0.1,2000,10.0.0.2,50000,5,600,1\n"
              "1970-01-01 00:01:10.000,0.000,1,10.0.0.3,0,10.0.0.1,0.0,1,84,1\n"
              "1970-01-01 00:01:10.000,0.000,1,10.0.0.1,0,10.0.0.3,8.0,1,84,1\n"),
      flows);
  EXPECT_THAT(
      FlowsOf("ts,te,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt\n"
              "1970-01-01 00:01:01,-,1.500,10.0.0.2,10.0.0.1,50000,2000,TCP,...AP.SF,4,1200,0,0\n"
              "1970-01-01 00:01:00,-,1.500,10.0.0.1,10.0.0.2,2000,50000,TCP,...AP.SF,5,600,0,0\n"
              "1970-01-01 00:01:10,-,0.000,10.0.0.1,10.0.0.3,0,2048,ICMP,........,1,84,1,84\n"
              "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n3,1968,11,1574,1,178\n"),
      flows);
  EXPECT_THAT(skipped(), IsEmpty());
}

TEST_F(CloudTest, ALabelOnEitherDirectionLabelsTheFlow) {
  ASSERT_OK(
      Read("firstSeen,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,label\n"
           "60,6,10.0.0.1,40000,10.0.0.2,22,5,600,\n60,6,10.0.0.2,22,10.0.0.1,40000,4,900,TP\n"));
  ASSERT_EQ(batch_.size(), 1);
  EXPECT_EQ(batch_.record(0).label, v1::LABEL_ATTACK);
}

TEST_F(CloudTest, MoreRowsThanAreHeldAreAllPaired) {
  constexpr int kFlows = 20'000;
  std::string log = "start srcaddr dstaddr srcport dstport protocol packets bytes\n";
  for (int i = 0; i < kFlows; ++i) {
    log += fmt::format(
        "{0} 10.0.0.{1} 10.1.0.1 {2} 53 17 1 60\n{0} 10.1.0.1 10.0.0.{1} 53 {2} 17 1 90\n",
        1772445600 + i / 50, i % 100, 40'000 + i / 100);
  }
  ASSERT_OK(Read(log));
  ASSERT_EQ(batch_.size(), kFlows);
  for (size_t row = 0; row < kFlows; ++row) ASSERT_EQ(batch_.record(row).bytes_fwd, 60) << row;
}

TEST_F(CloudTest, TheTableOfLogsInsightsIsPairedToo) {
  EXPECT_THAT(FlowsOf("@timestamp ,srcAddr ,dstAddr ,srcPort ,dstPort ,protocol ,packets ,bytes\n"
                      "1970-01-01 00:01:40.000,10.0.0.2,10.0.0.1,443,40000,6,4,1200\n"
                      "1970-01-01 00:01:40.000,10.0.0.1,10.0.0.2,40000,443,6,5,600\n"),
              ElementsAre("10.0.0.1:40000>10.0.0.2:443 5/4 600/1200 100+0 answered"));
}

TEST_F(CloudTest, AzuresTuplesAreJoinedHoweverTheJsonIsLaidOut) {
  const std::string group =
      R"({"time":"x","properties":{"Version":2,"flows":[{"rule":"a}\"[","flows":[{"flowTuples":[)"
      R"("100,10.0.0.1,10.0.0.2,900,50000,T,O,A,B,,,,",)"
      R"("100,10.0.0.1,10.0.0.2,900,50000,T,I,A,B,,,,",)"
      R"("101,192.0.2.1,10.0.0.2,50000,22,T,I,D,B,,,,",)"
      R"("400,10.0.0.1,10.0.0.2,900,50000,T,O,A,C,5,670,4,1256",)"
      R"("500,10.0.0.1,10.0.0.2,900,50000,T,O,A,E,1,66,1,66"]}]}]}})";
  const std::string network = With(group, {{",T,O,A,B,,,,", ",6,O,B,NX,0,0,0,0"},
                                           {",T,I,A,B,,,,", ",6,I,B,NX,0,0,0,0"},
                                           {",T,I,D,B,,,,", ",6,I,D,NX,0,0,0,0"},
                                           {",T,O,A,C", ",6,O,C,NX"},
                                           {",T,O,A,E", ",6,O,E,NX"}});
  const std::string document = R"({"records":[)" + network + "]}";
  for (const std::string& log : {group + "\n", R"({"records":[{"time":"x"},)" + group + "]}",
                                 document, Json::parse(document).dump(2)}) {
    EXPECT_THAT(FlowsOf(log),
                ElementsAre("10.0.0.1:900>10.0.0.2:50000 5/4 600/1200 100+300 answered",
                            "192.0.2.1:50000>10.0.0.2:22 0/0 0/0 101+0 refused",
                            "10.0.0.1:900>10.0.0.2:50000 1/1 52/52 400+100 midstream"))
        << log;
  }
  ASSERT_OK(Read(document.substr(0, document.size() - 20)));
  EXPECT_EQ(batch_.size(), 2);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("tuple 5 is skipped: the file is cut short")));
}

TEST_F(CloudTest, GooglesEntriesArePairedAsLinesOrAsAnArray) {
  const std::string request =
      R"({"insertId":"a1","jsonPayload":{"reporter":"SRC","bytes_sent":"400","packets_sent":"5",)"
      R"("start_time":"1970-01-01T00:01:40.000000001Z","end_time":"1970-01-01T00:01:42Z",)"
      R"("connection":{"src_ip":"10.0.0.1","src_port":40000,"dest_ip":"10.0.0.2","dest_port":443,)"
      R"("protocol":6}}})";
  const std::string reply = With(request, {{"src_", "dest_"}, {"dest_", "src_"}, {"SRC", "DEST"}});
  const std::string copy = With(request, {{"SRC", "DEST"}});
  for (const std::string& log :
       {reply + "\n" + request + "\n" + copy + "\n",
        Json::parse("[" + reply + "," + request + "," + copy + "]").dump(2)}) {
    EXPECT_THAT(FlowsOf(log), ElementsAre("10.0.0.1:40000>10.0.0.2:443 5/5 600/600 100+2 answered"))
        << log;
    EXPECT_THAT(warnings(), ElementsAre(HasSubstr("sample packets")));
  }
}

}  // namespace
}  // namespace driftgate
