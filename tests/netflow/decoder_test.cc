#include "tests/netflow/decoding.h"

namespace driftgate {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::Contains;

TEST_F(DecoderTest, CountsDataThatComesBeforeItsTemplateAndWarnsOnce) {
  Receive(Netflow9(Set(256, Counts(1, 2, 3)) + Set(256, Counts(1, 2, 3))));
  Receive(Netflow9(Set(0, Template(256)) + Set(256, Counts(4, 5, 6))));
  EXPECT_THAT(Flows(), ElementsAre("4>5 6/0"));
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("set_without_template", 2)));
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("192.0.2.1: data came before template 256")));
}

TEST_F(DecoderTest, KeepsTemplatesApartByExporterAndDomain) {
  Receive(Netflow9(Set(0, Template(256)), 1));
  Receive(Netflow9(Set(0, Template(256, {Field(10, 20)})), 2));
  Receive(Netflow9(Set(256, Counts(1, 2, 3) + Counts(3, 4, 5)), 1));
  Receive(Netflow9(Set(256, Counts(5, 6, 7) + Hex(40, 'f')), 2));
  Receive(Netflow9(Set(256, Counts(7, 8, 9)), 1), "192.0.2.2");
  EXPECT_THAT(Flows(), ElementsAre("1>2 3/0", "3>4 5/0", "5>6 7/0"));
}

TEST_F(DecoderTest, ARedefinitionReplacesEvenIfItIsUnusable) {
  Receive(Ipfix(Set(2, Template(256)) + Set(2, Template(256, {Field(10, 18)})) +
                Set(256, Counts(1, 2, 3) + Counts(3, 4, 5))));
  Receive(Ipfix(Set(2, "01000001" + Field(10, 0)) + Set(256, Counts(5, 6, 7) + Counts(5, 6, 7))));
  EXPECT_THAT(Flows(), ElementsAre("1>2 3/0"));
  EXPECT_THAT(report_.skipped.counts(),
              ElementsAre(Pair("malformed_template", 1), Pair("set_without_template", 1)));
}

TEST_F(DecoderTest, AFloodOfTemplatesEvictsThoseNotInUse) {
  Receive(Netflow9(Set(0, Template(256))));
  const Hex set = Set(0, "01000001" + Field(1, 4));
  for (uint32_t domain = 1; domain < ExportTemplates::kMaxTemplates + 5; ++domain) {
    Receive(Netflow9(set, domain));
    if (domain % 8000 == 0) Receive(Netflow9(Set(256, "")));
  }
  Receive(Netflow9(Set(256, Counts(1, 2, 3))));
  EXPECT_THAT(Flows(), ElementsAre("1>2 3/0"));
  EXPECT_THAT(report_.adjusted.counts(), Contains(Pair("template_evicted", 5)));
}

TEST_F(DecoderTest, SkipsEnterpriseVariableAndEmptyFieldsAndPadding) {
  const Hex layout = Template(256, {EnterpriseField(9, 2, 1), Field(82, 65535), Field(10, 0)});
  Receive(Ipfix(Set(2, layout + "0000") +
                Set(256, Counts(1, 2, 3) + "ff" + "02abcd" +  //
                             Counts(3, 4, 5) + "ff" + "ff0100" + Hex(512, 'a') + "000000")));
  EXPECT_THAT(Flows(), ElementsAre("1>2 3/0", "3>4 5/0"));
  EXPECT_EQ(flow(1).bytes_fwd, 500);
  EXPECT_THAT(report_.skipped.counts(), IsEmpty());
}

TEST_F(DecoderTest, CountsWhatOverrunsItsSetOrMessage) {
  Receive(Ipfix(Set(2, Template(256, {Field(82, 65535)})) + Set(256, Counts(1, 2, 3) + "09ab")));
  Receive(Ipfix("01000040" + Counts(1, 2, 3) + "00"));
  Receive("GET / HTTP/1.1\r\nHost: example\r\n");
  EXPECT_THAT(Flows(), IsEmpty());
  EXPECT_THAT(report_.skipped.counts(),
              ElementsAre(Pair("malformed_set", 2), Pair("not_an_export", 1)));
}

TEST_F(DecoderTest, ReadsTimesAcrossAWrapOfTheUptime) {
  ReceiveTimed(Counts(1, 2, 3) + Words(UINT32_MAX - 999, 500), /*uptime_ms=*/2000);
  ASSERT_EQ(Flows().size(), 1);
  EXPECT_EQ(flow().start, kExportTime - seconds(3));
  EXPECT_EQ(flow().end, kExportTime - milliseconds(1500));
  EXPECT_THAT(report_.adjusted.counts(), IsEmpty());
}

TEST_F(DecoderTest, MendsAndCountsImpossibleTimes) {
  ReceiveTimed(Counts(1, 2, 3) + Words(5000, 4000) + Counts(3, 4, 5) + Words(900'000, 902'000));
  ASSERT_EQ(Flows().size(), 2);
  EXPECT_EQ(flow(0).end, flow(0).start);
  EXPECT_EQ(flow(1).start, kExportTime - seconds(2));
  EXPECT_THAT(report_.adjusted.counts(),
              ElementsAre(Pair("end_before_start", 1), Pair("impossible_time", 1)));
}

TEST_F(DecoderTest, TakesBootTimeAndSamplingRateFromOptions) {
  const Hex boot = fmt::format("{:016x}", (kExportSecond - 100) * uint64_t{1000});
  Receive(
      Ipfix(Set(3, "010100040001" + Field(143, 1) + Field(160, 8) + Field(305, 1) + Field(306, 1)) +
            Set(257, "01" + boot + "0163")));
  Receive(Ipfix(Set(2, Template(256, {Field(22, 4), Field(21, 4)})) +
                Set(256, Counts(1, 2, 3) + Words(10'000, 20'000))));
  EXPECT_THAT(Flows(), ElementsAre("1>2 3/0"));
  EXPECT_EQ(flow().start, kExportTime - seconds(90));
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("1 in 100 packets is sampled")));
}

TEST_F(DecoderTest, PairsDirectionsAndNamesTheInitiatorByFlagsThenTimesThenPorts) {
  const Hex early = Words(1000, 3000);
  const Hex late = Words(2000, 4000);
  ReceiveTimed(Counts(5000, 80, 1, kRst | kAck) + early + Counts(80, 5000, 2, kSyn) + late);
  ReceiveTimed(Counts(5001, 80, 3, kAck) + late + Counts(80, 5001, 4, kAck) + early);
  ReceiveTimed(Counts(80, 5002, 5, kAck) + early + Counts(5002, 80, 6, kAck) + early);
  EXPECT_THAT(Ready(), ElementsAre("80>5000 2/1", "80>5001 4/3", "5002>80 6/5"));
  EXPECT_EQ(*flow().end - *flow().start, seconds(3));
}

TEST_F(DecoderTest, TellsWhatCameOfAConnectionFromItsFlags) {
  int port = 40'000;
  const auto outcome_of = [&](int client, std::optional<int> server = std::nullopt) {
    ReceiveTimed(Counts(++port, 80, 1, client) + Words(0, 0));
    if (server) ReceiveTimed(Counts(80, port, 1, *server) + Words(0, 0));
    EXPECT_EQ(Flows().size(), 1);
    return flow().outcome;
  };
  EXPECT_EQ(outcome_of(kSyn), v1::OUTCOME_UNANSWERED);
  EXPECT_EQ(outcome_of(kSyn, kRst | kAck), v1::OUTCOME_REFUSED);
  EXPECT_EQ(outcome_of(kSyn | kRst, kSyn | kAck), v1::OUTCOME_ANSWERED);
  EXPECT_EQ(outcome_of(kSyn | kAck | kFin), v1::OUTCOME_ANSWERED);
  EXPECT_EQ(outcome_of(kAck, kAck | kPsh), v1::OUTCOME_MIDSTREAM);
  EXPECT_EQ(outcome_of(0, 0), v1::OUTCOME_UNSPECIFIED);
}

TEST_F(DecoderTest, TheLaterRecordsOfAConnectionKeepItsSource) {
  ReceiveTimed(Counts(999, 5000, 1, kSyn | kAck) + Words(0, 9) + Counts(5000, 999, 2, kSyn | kAck) +
               Words(1, 9));
  ReceiveTimed(Counts(5000, 999, 3, kAck) + Words(50'000, 50'000));
  EXPECT_THAT(Flows(), ElementsAre("999>5000 1/2", "999>5000 0/3"));
  EXPECT_EQ(flow(1).outcome, v1::OUTCOME_MIDSTREAM);
}

TEST_F(DecoderTest, AnEchoRequestBeginsItsFlow) {
  const auto echo = [](const char* hosts, int type) {
    return fmt::format("{}0000{:02x}00010001000054{}", hosts, type, Words(0, 0));
  };
  ReceiveTimed(echo("0a0000010a000002", 0) + echo("0a0000020a000001", 8));
  EXPECT_THAT(Ready(), ElementsAre("8>0 1/1"));
  EXPECT_EQ(flow().src_ip.ToString(), "10.0.0.2");
}

TEST_F(DecoderTest, ARecordWaitsForItsOtherDirectionOnlySoLong) {
  ReceiveTimed(Counts(80, 5000, 1, kSyn | kAck) + Words(0, 0) + Counts(53, 5000, 1) + Words(0, 0));
  pairer_.AdvanceTo(kExportTime + seconds(29));
  EXPECT_THAT(Ready(), IsEmpty());
  pairer_.AdvanceTo(kExportTime + seconds(30));
  EXPECT_THAT(Ready(), ElementsAre("5000>80 0/1", "53>5000 1/0"));
}

TEST_F(DecoderTest, DoesNotPairAcrossExportersOrDistantTimes) {
  ReceiveTimed(Counts(1, 2, 3) + Words(0, 0) + Counts(2, 1, 4) + Words(50'000, 50'000));
  Receive(Netflow9(Set(0, Template(256)) + Set(256, Counts(1, 2, 5))), "192.0.2.2");
  EXPECT_THAT(Flows(), ElementsAre("1>2 3/0", "2>1 4/0", "1>2 5/0"));
}

TEST_F(DecoderTest, BoundsTheRecordsThatWait) {
  for (int port = 1; port <= 10; ++port) ReceiveTimed(Counts(port, 80, 1) + Words(0, 0));
  EXPECT_THAT(Ready(), ElementsAre("1>80 1/0", "2>80 1/0"));
  EXPECT_THAT(report_.adjusted.counts(), ElementsAre(Pair("record_evicted", 2)));
}

TEST_F(DecoderTest, ABiflowIsOneFlowAtOnce) {
  const Hex layout =
      Template(256, {EnterpriseField(29305, 2, 1), EnterpriseField(29305, 1, 1), Field(239, 1)});
  Receive(Ipfix(Set(2, layout) + Set(256, Counts(2000, 8080, 1) + "026400" +      //
                                              Counts(80, 50'000, 3) + "046400" +  //
                                              Counts(80, 50'001, 5) + "066401")));
  EXPECT_THAT(Ready(), ElementsAre("2000>8080 1/2", "50000>80 4/3", "80>50001 5/6"));
}

TEST_F(DecoderTest, PairsTheBiflowsOfAnEchoAndItsReply) {
  const Hex layout =
      Template(256, {EnterpriseField(29305, 2, 1), EnterpriseField(29305, 1, 1), Field(32, 2)});
  Receive(Ipfix(Set(2, layout) + Set(256, Counts(1, 2, 0, 0, kIcmp) + "02640000" +  //
                                              Counts(1, 2, 3, 0, kIcmp) + "00000800")));
  EXPECT_THAT(Ready(), ElementsAre("8>0 3/2"));
  EXPECT_EQ(flow().src_ip, IpAddress::Parse("10.0.0.1"));
}

TEST_F(DecoderTest, SaysSoWhenAFirewallCountsNoPackets) {
  const Hex layout = "01000007" + Field(8, 4) + Field(12, 4) + Field(7, 2) + Field(11, 2) +
                     Field(4, 1) + Field(231, 4) + Field(232, 4);
  Receive(Netflow9(Set(0, layout) + Set(256, "0a0000010a0000020001000206" + Words(0, 3001))));
  ASSERT_EQ(Ready().size(), 1);
  EXPECT_EQ(flow().packets_bwd, std::nullopt);
  EXPECT_DOUBLE_EQ(batch_.numbers(0)[2], std::log1p(3)) << ExportSchema().numbers(2);
  EXPECT_THAT(report_.adjusted.counts(), Contains(Pair("packets_estimated", 1)));
}

}  // namespace
}  // namespace driftgate
