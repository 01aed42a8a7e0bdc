// Exports as particular routers, firewalls and switches send them.
#include "tests/netflow/decoding.h"

namespace driftgate {
namespace {

class RouterTest : public DecoderTest {
 protected:
  void ReceiveWith(const std::vector<Hex>& fields, const Hex& records) {
    Receive(Netflow9(Set(0, Template(256, fields)) + Set(256, records)));
  }

  // An ASA's event at `second`, for a connection from port 5000 that began at second 0.
  void ReceiveEvent(FirewallEvent event, int second, uint32_t sent, uint32_t received) {
    const Hex layout = "0100000b" + Field(148, 1) + Field(233, 1) + Field(8, 4) + Field(12, 4) +
                       Field(7, 2) + Field(11, 2) + Field(4, 1) + Field(231, 4) + Field(232, 4) +
                       Field(152, 8) + Field(323, 8);
    const uint64_t began_ms = kExportSecond * uint64_t{1000};
    arrival_ = kExportTime + std::chrono::seconds(second);
    Receive(Netflow9(Set(0, layout) +
                     Set(256, fmt::format("07{:02x}0a0000010a0000021388005006{}{:016x}{:016x}",
                                          static_cast<int>(event), Words(sent, received), began_ms,
                                          began_ms + second * uint64_t{1000}))));
  }
};

TEST_F(RouterTest, ANatRoutersReplyJoinsTheInsideHostsFlow) {
  // The host with port 5000 is seen outside as that with port 6000.
  ReceiveWith({Field(225, 4), Field(226, 4), Field(227, 2), Field(228, 2)},
              Counts(5000, 80, 1) + "0a0017700a00005017700050" +      //
                  Counts(80, 6000, 2) + "0a0000500a00138800501388" +  //
                  Counts(7000, 80, 3) + Hex(24, '0'));
  EXPECT_THAT(Flows(), ElementsAre("5000>80 1/2", "7000>80 3/0"));
  EXPECT_EQ(flow().src_ip.ToString(), "10.0.19.136");
}

TEST_F(RouterTest, PostCountsAreTheReplyOnlyWhereTheyCannotBeTheSamePackets) {
  ReceiveWith({Field(24, 4), Field(23, 4)},
              Counts(5000, 80, 20) + Words(19, 1900) + Counts(5001, 80, 1) + Words(1, 300) +
                  Counts(5002, 80, 2) + Words(7, 700) + Counts(5003, 80, 2) + Words(2, 200));
  EXPECT_THAT(Flows(), ElementsAre("5001>80 1/1", "5002>80 2/7", "5003>80 2/2", "5000>80 20/0"));
}

TEST_F(RouterTest, AResetWaitsForTheSynThatIsExportedLater) {
  ReceiveTimed(Counts(22, 5000, 1, kRst | kAck) + Words(1, 1) + Counts(23, 5000, 1, kRst | kAck) +
               Words(1, 1));
  arrival_ = kExportTime + std::chrono::seconds(120);
  ReceiveTimed(Counts(5000, 22, 1, kSyn) + Words(0, 0));
  EXPECT_THAT(Flows(), ElementsAre("5000>22 1/1", "5000>23 0/1"));
  EXPECT_EQ(flow().outcome, v1::OUTCOME_REFUSED);
}

TEST_F(RouterTest, AFirewallsUpdatesAndTeardownAreOneConnection) {
  ReceiveEvent(FirewallEvent::kCreated, 0, 0, 0);
  ReceiveEvent(FirewallEvent::kUpdated, 60, 10, 0);
  ReceiveEvent(FirewallEvent::kDeleted, 70, 15, 0);
  ReceiveEvent(FirewallEvent::kUpdated, 70, 5, 0);
  ASSERT_EQ(Flows().size(), 1);
  EXPECT_EQ(flow().bytes_fwd, 15);
  EXPECT_EQ(*flow().end - *flow().start, std::chrono::seconds(70));
  EXPECT_EQ(flow().outcome, v1::OUTCOME_ANSWERED);
}

TEST_F(RouterTest, AFirewallsLongConnectionComesInPiecesThatAddUp) {
  for (int minute = 1; minute <= 7; ++minute)
    ReceiveEvent(FirewallEvent::kUpdated, 60 * minute, 10, 100);
  ReceiveEvent(FirewallEvent::kDeleted, 430, 70, 700);
  ASSERT_EQ(Ready().size(), 2);
  EXPECT_EQ(*flow(0).bytes_bwd + *flow(1).bytes_bwd, 700);
  EXPECT_EQ(flow(1).start, flow(0).end);
  EXPECT_EQ(flow(1).outcome, v1::OUTCOME_MIDSTREAM);
}

TEST_F(RouterTest, ADenialIsAFlowThatGotNoReply) {
  const Hex layout = "01000006" + Field(8, 4) + Field(12, 4) + Field(7, 2) + Field(11, 2) +
                     Field(4, 1) + Field(233, 1);
  Receive(Netflow9(Set(0, layout) + Set(256, "0a0000010a000002001413880603")));
  EXPECT_THAT(Ready(), ElementsAre("20>5000 1/0"));
  EXPECT_EQ(flow().outcome, v1::OUTCOME_REFUSED);
}

TEST_F(RouterTest, ExportersBehindOneAddressKeepTheirOwnTemplates) {
  Receive(Netflow9(Set(0, Template(256))), "192.0.2.1", 1001);
  const std::string wide = Netflow9(Set(256, Counts(3, 4, 5) + Hex(20, 'f')));
  Receive(wide, "192.0.2.1", 1002);
  Receive(Netflow9(Set(0, Template(256, {Field(10, 10)}))), "192.0.2.1", 1002);
  Receive(Netflow9(Set(256, Counts(1, 2, 3))), "192.0.2.1", 1001);
  Receive(wide, "192.0.2.1", 1002);
  EXPECT_THAT(Flows(), ElementsAre("1>2 3/0", "3>4 5/0"));
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("set_without_template", 1)));
}

TEST_F(RouterTest, TrafficExportedOnTheWayInAndOutCountsOnce) {
  ReceiveWith({Field(61, 1)}, Counts(5000, 80, 1) + "00" + Counts(80, 5000, 2) + "00" +
                                  Counts(5000, 80, 1) + "01" + Counts(80, 5000, 2) + "01");
  EXPECT_THAT(Flows(), ElementsAre("5000>80 1/2"));
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("duplicate_record", 2)));
}

TEST_F(RouterTest, ARunningTotalCountsOnlyWhatIsNew) {
  const Hex layout = "0100000a" + Field(8, 4) + Field(12, 4) + Field(7, 2) + Field(11, 2) +
                     Field(4, 1) + Field(6, 1) + Field(86, 1) + Field(85, 3) + Field(22, 4) +
                     Field(21, 4);
  Receive(Netflow9(Set(0, layout) + Set(256, Counts(5000, 80, 3) + Words(0, 1000) +
                                                 Counts(5000, 80, 7) + Words(0, 2000))));
  EXPECT_THAT(Flows(), ElementsAre("5000>80 3/0", "5000>80 4/0"));
}

TEST_F(RouterTest, SaysWhenMessagesWereLostOnTheWay) {
  arrival_ = kExportTime;
  for (const char sequence : {1, 2, 5, 6, 0, 1}) {
    std::string message = Netflow9(Set(0, Template(256)));
    message[15] = sequence;
    Receive(message);
  }
  EXPECT_THAT(report_.adjusted.counts(), ElementsAre(Pair("sequence_gap", 1)));
}

TEST_F(RouterTest, SaysWhenOnlyOneDirectionIsExported) {
  for (int port = 5000; port < 5005; ++port)
    ReceiveWith({}, Counts(port, 80, 9, kSyn | kAck | kFin));
  ReceiveWith({}, Counts(53, 6000, 1, 0, kUdp));
  EXPECT_EQ(Flows().back(), "6000>53 0/1");
  EXPECT_EQ(flow(5).outcome, v1::OUTCOME_ANSWERED);
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("one-sided")));
}

TEST_F(RouterTest, SflowSamplesOfEveryFormGatherIntoFlows) {
  arrival_ = kExportTime;
  const Hex parsed =
      Tagged(3, Words(60, kUdp) + "0a0000350a001770" + Words(53, 6000) + Words(0, 0));
  Receive(Sflow({FlowSample(SampledHeader(80, 5000, kAck)), Tagged(2, Hex(24, '0')),
                 FlowSample(SampledHeader(5000, 80, kAck), /*is_expanded=*/true),
                 FlowSample(SampledHeader(80, 5000, kAck)), FlowSample(parsed)}));
  EXPECT_THAT(Flows(), ElementsAre("5000>80 1/2", "6000>53 0/1"));
  EXPECT_EQ(flow().bytes_bwd, 200);
  EXPECT_THAT(report_.skipped.counts(), IsEmpty());
  EXPECT_THAT(report_.warnings,
              ElementsAre(HasSubstr("192.0.2.9: 1 in 512 packets is sampled, which weakens the "
                                    "behaviours beacon, guessing, retrying and long-connection")));
}

TEST_F(RouterTest, SamplingMakesNoClientLookUnansweredButShowsAScanner) {
  const auto unanswered = [&](int syn_in) {
    std::vector<Hex> samples = {FlowSample(SampledHeader(5000, 53, 0))};
    for (int port = 1; port <= 100; ++port)
      samples.push_back(FlowSample(SampledHeader(5000, port, port % syn_in == 0 ? kSyn : kAck)));
    Receive(Sflow(samples));
    int count = 0;
    for (size_t row = Flows().size(); row-- > 0;) {
      EXPECT_NE(flow(row).outcome, v1::OUTCOME_UNSPECIFIED);
      count += flow(row).outcome == v1::OUTCOME_UNANSWERED ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(unanswered(3), 0);
  EXPECT_GT(unanswered(1), 80);
}

}  // namespace
}  // namespace driftgate
