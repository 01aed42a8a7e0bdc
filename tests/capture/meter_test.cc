#include "lib/capture/meter.h"

#include <malloc.h>

#include <vector>

#include "lib/base/random.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::seconds;

// Its port is its number too.
Endpoint Host(uint32_t n) {
  const std::array<uint8_t, 4> address = {10, static_cast<uint8_t>(n >> 16),
                                          static_cast<uint8_t>(n >> 8), static_cast<uint8_t>(n)};
  return {IpAddress(address), static_cast<uint16_t>(n)};
}

Packet Segment(Duration at, uint32_t from, uint32_t to, uint8_t flags = kAck) {
  return {.time = Time(days(20'000) + at),
          .from = Host(from),
          .to = Host(to),
          .proto = kTcp,
          .tcp_flags = flags,
          .ip_bytes = 50};
}

class MeterTest : public testing::Test {
 protected:
  void Send(Duration at, int from, int to, uint8_t flags = kAck, uint32_t sequence = 0) {
    Packet packet = Segment(at, from, to, flags);
    packet.tcp_sequence = sequence;
    meter_.Add(packet);
  }

  void SendFragment(Duration at, uint32_t number, bool is_first, bool is_carrier = false) {
    Packet packet = Segment(at, 1, 2);
    if (!is_first) packet.from.port = packet.to.port = 0;
    packet.fragment = {{packet.from.address, packet.to.address, number}, is_first, is_carrier};
    meter_.Add(packet);
  }

  // "source>destination forward/backward" for each flow that has ended.
  std::vector<std::string> Ended() {
    std::vector<std::string> flows;
    while (meter_.Take(last_)) {
      const FlowRecord& r = last_.record;
      flows.push_back(
          fmt::format("{}>{} {}/{}", *r.src_port, *r.dest_port, *r.packets_fwd, *r.packets_bwd));
    }
    return flows;
  }

  std::vector<std::string> Flushed() {
    meter_.Flush();
    return Ended();
  }

  ReadReport report_;
  FlowMeter meter_{{.max_flows = 8}, report_};
  MeteredFlow last_;
};

TEST_F(MeterTest, AClosedFlowKeepsItsLastAckButNotANewSyn) {
  Send(seconds(0), 2, 1, kSyn);
  Send(seconds(1), 2, 1, kFin);
  Send(seconds(1), 1, 2, kFin);
  Send(seconds(1), 2, 1, kAck);
  EXPECT_THAT(Ended(), IsEmpty());
  Send(seconds(1), 2, 1, kSyn);
  EXPECT_THAT(Ended(), ElementsAre("2>1 3/1"));
}

TEST_F(MeterTest, AResetFlowLingersOnlyBriefly) {
  Send(seconds(0), 2, 1, kSyn);
  Send(seconds(0), 1, 2, kRst | kAck);
  Send(seconds(2), 3, 4);
  EXPECT_THAT(Ended(), ElementsAre("2>1 1/1"));
}

TEST_F(MeterTest, ANewSynOpensANewFlowEvenIfTheCloseWasMissed) {
  Send(seconds(0), 2, 1, kSyn, 100);
  Send(seconds(0), 1, 2, kSyn | kAck);
  Send(seconds(0), 2, 1, kAck);
  Send(seconds(1), 2, 1, kSyn, 100);
  Send(seconds(2), 2, 1, kSyn, 900);
  EXPECT_THAT(Flushed(), ElementsAre("2>1 3/1", "2>1 1/0"));
}

TEST_F(MeterTest, ASynAckSeenFirstNamesTheOtherSideAsSource) {
  Send(seconds(0), 1, 2, kSyn | kAck);
  Send(seconds(0), 2, 1, kSyn);
  EXPECT_THAT(Flushed(), ElementsAre("2>1 1/1"));
}

TEST_F(MeterTest, EndsIdleFlowsAndCutsLongOnesWithoutTurningThemRound) {
  Send(seconds(0), 3, 4);
  Send(seconds(0), 1, 2);
  for (int at = 50; at <= 300; at += 50) Send(seconds(at), 2, 1);
  EXPECT_THAT(Flushed(), ElementsAre("3>4 1/0", "1>2 1/5", "1>2 0/1"));
}

TEST_F(MeterTest, TellsWhatCameOfAConnectionFromItsFlags) {
  // The flags of each packet, negative for the server's.
  const auto outcome_of = [&](const std::vector<int>& packets) {
    for (const int flags : packets) Send({}, flags < 0 ? 2 : 1, flags < 0 ? 1 : 2, std::abs(flags));
    EXPECT_EQ(Flushed().size(), 1);
    return last_.record.outcome;
  };
  EXPECT_EQ(outcome_of({kSyn, kSyn}), v1::OUTCOME_UNANSWERED);
  EXPECT_EQ(outcome_of({kSyn, kRst}), v1::OUTCOME_UNANSWERED);
  EXPECT_EQ(outcome_of({kSyn, -(kRst | kAck)}), v1::OUTCOME_REFUSED);
  EXPECT_EQ(outcome_of({kFin, -(kRst | kAck)}), v1::OUTCOME_REFUSED);
  EXPECT_EQ(outcome_of({kSyn, -(kSyn | kAck), kRst}), v1::OUTCOME_ANSWERED);
  EXPECT_EQ(outcome_of({kSyn, kAck}), v1::OUTCOME_ANSWERED);
  EXPECT_EQ(outcome_of({-(kSyn | kAck), -kAck}), v1::OUTCOME_ANSWERED);
  EXPECT_EQ(outcome_of({kAck, -kAck}), v1::OUTCOME_MIDSTREAM);
  EXPECT_EQ(outcome_of({kRst}), v1::OUTCOME_MIDSTREAM);
}

TEST_F(MeterTest, AConnectionKeepsItsSourceThroughSilences) {
  Send(seconds(0), 1, 2, kSyn);
  Send(seconds(0), 2, 1, kSyn | kAck);
  for (const int at : {1000, 1001, 2000, 2001}) Send(seconds(at), 2, 1);
  EXPECT_THAT(Flushed(), ElementsAre("1>2 1/1", "1>2 0/2", "1>2 0/2"));
  EXPECT_EQ(last_.record.outcome, v1::OUTCOME_MIDSTREAM);
}

TEST_F(MeterTest, TimeEndsAFlowOnASilentLink) {
  Send(seconds(0), 1, 2);
  meter_.AdvanceTo(Segment(seconds(119), 0, 0).time);
  EXPECT_THAT(Ended(), IsEmpty());
  meter_.AdvanceTo(Segment(seconds(120), 0, 0).time);
  EXPECT_THAT(Ended(), ElementsAre("1>2 1/0"));
}

TEST_F(MeterTest, ABackwardStepIsAGapOfZero) {
  Send(seconds(5), 1, 2);
  Send(seconds(3), 2, 1);
  EXPECT_THAT(Flushed(), ElementsAre("1>2 1/1"));
  EXPECT_EQ(last_.packets.gaps_ms.mean(), 0);
  EXPECT_THAT(report_.adjusted.counts(), ElementsAre(Pair("backward_time_step", 1)));
}

TEST_F(MeterTest, OneStrayStampNeitherFlushesTheTableNorStretchesItsFlow) {
  Send(seconds(0), 3, 4);
  Send(seconds(0), 1, 2);
  Send(days(400), 2, 1);
  Send(seconds(1), 4, 3);
  Send(-days(400), 1, 2);
  Send(seconds(2), 2, 1);
  EXPECT_THAT(Flushed(), ElementsAre("3>4 1/1", "1>2 2/2"));
  EXPECT_EQ(*last_.record.end - *last_.record.start, seconds(2));
  EXPECT_THAT(report_.adjusted.counts(), ElementsAre(Pair("stray_time_stamp", 2)));
}

TEST_F(MeterTest, FlowsStillEndAfterTheClockIsSetBack) {
  Send(hours(5), 1, 2);
  Send(seconds(0), 2, 1);
  Send(seconds(1), 1, 2);
  Send(seconds(200), 3, 4);
  Send(seconds(201), 3, 4);
  EXPECT_THAT(Ended(), ElementsAre("1>2 2/1"));
}

TEST_F(MeterTest, FragmentsJoinTheirFlowInAnyOrder) {
  SendFragment(seconds(0), 7, /*is_first=*/false);
  SendFragment(seconds(0), 7, /*is_first=*/true);
  SendFragment(seconds(0), 7, /*is_first=*/false);
  EXPECT_THAT(Flushed(), ElementsAre("1>2 3/0"));
  EXPECT_THAT(report_.skipped.counts(), IsEmpty());
}

TEST_F(MeterTest, CountsFragmentsThatJoinNothing) {
  SendFragment(seconds(0), 7, /*is_first=*/true, /*is_carrier=*/true);
  SendFragment(seconds(0), 7, /*is_first=*/false);
  SendFragment(seconds(60), 7, /*is_first=*/false);
  for (int number = 100; number < 300; ++number) SendFragment(seconds(60), number, false);
  EXPECT_THAT(Flushed(), ElementsAre("1>2 1/0"));
  EXPECT_THAT(report_.skipped.counts(),
              ElementsAre(Pair("fragment_without_first", 201), Pair("tunnel_fragment", 1)));
}

// Few hosts, any flags, and now and then a step in time either way.
std::vector<Packet> RandomPackets(uint64_t seed) {
  Random random(seed, "packets");
  std::vector<Packet> packets;
  Duration at{};
  for (int i = 0; i < 1000; ++i) {
    at += random.Below(50) == 0 ? seconds(random.Below(600)) - seconds(250)
                                : Duration(random.Below(500'000));
    const size_t from = random.Below(8);
    packets.push_back(Segment(at, from, (from + 1 + random.Below(7)) % 8, random.Below(32)));
    packets.back().ip_bytes = 40 + random.Below(1460);
    packets.back().tcp_sequence = random.Below(2);
  }
  return packets;
}

std::vector<MeteredFlow> MeterAll(const std::vector<Packet>& packets) {
  ReadReport report;
  FlowMeter meter({.max_flows = 16}, report);
  for (const Packet& packet : packets) meter.Add(packet);
  meter.Flush();
  std::vector<MeteredFlow> flows;
  for (MeteredFlow flow; meter.Take(flow);) flows.push_back(flow);
  return flows;
}

std::vector<double> FeaturesOf(const std::vector<MeteredFlow>& flows) {
  const FeatureSet& features = *FindFeatureSet("packets.v1").value();
  Matrix numbers(flows.size(), features.size);
  for (size_t row = 0; row < flows.size(); ++row)
    features.Compute(flows[row].record, flows[row].packets, numbers[row]);
  return {numbers.values().begin(), numbers.values().end()};
}

class MeterProperty : public testing::TestWithParam<int> {
 protected:
  std::vector<Packet> packets_ = RandomPackets(GetParam());
};

TEST_P(MeterProperty, ConservesPacketsAndBytesFromEachHostToEachOther) {
  std::map<std::pair<int, int>, std::array<int64_t, 2>> balances;
  for (const Packet& packet : packets_) {
    auto& [count, bytes] = balances[{packet.from.port, packet.to.port}];
    count += 1;
    bytes += packet.ip_bytes;
  }
  for (const auto& [r, stats] : MeterAll(packets_)) {
    ASSERT_LE(r.start, r.end);
    balances[{*r.src_port, *r.dest_port}][0] -= *r.packets_fwd;
    balances[{*r.src_port, *r.dest_port}][1] -= *r.bytes_fwd;
    balances[{*r.dest_port, *r.src_port}][0] -= *r.packets_bwd;
    balances[{*r.dest_port, *r.src_port}][1] -= *r.bytes_bwd;
  }
  for (const auto& [hosts, balance] : balances) EXPECT_THAT(balance, ElementsAre(0, 0));
}

TEST_P(MeterProperty, TakesManyPacketsAtOnceAsItTakesThemOneByOne) {
  ReadReport report;
  FlowMeter meter({.max_flows = 16}, report);
  meter.Add(packets_);
  meter.Flush();
  std::vector<MeteredFlow> flows;
  for (MeteredFlow flow; meter.Take(flow);) flows.push_back(flow);
  EXPECT_EQ(FeaturesOf(flows), FeaturesOf(MeterAll(packets_)));
}

TEST_P(MeterProperty, DoesNotDependOnWhichAddressSortsFirst) {
  const std::vector<double> before = FeaturesOf(MeterAll(packets_));
  for (Packet& packet : packets_) {
    for (Endpoint* end : {&packet.from, &packet.to}) end->address = Host(99 - end->port).address;
  }
  EXPECT_EQ(FeaturesOf(MeterAll(packets_)), before);
}

TEST_P(MeterProperty, ReversingEveryPacketOnlySwapsSourceAndDestination) {
  const std::vector<MeteredFlow> before = MeterAll(packets_);
  for (Packet& packet : packets_) std::swap(packet.from, packet.to);
  std::vector<MeteredFlow> after = MeterAll(packets_);
  for (MeteredFlow& flow : after) std::swap(flow.record.src_port, flow.record.dest_port);
  EXPECT_EQ(FeaturesOf(after), FeaturesOf(before));
}

INSTANTIATE_TEST_SUITE_P(Seeds, MeterProperty, testing::Range(1, 6));

int64_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

void FloodMeter(int flows, const MeterOptions& options) {
  const int64_t heap_before = HeapBytes();
  int64_t heap_growth = 0;
  ReadReport report;
  FlowMeter meter(options, report);
  MeteredFlow flow;
  int taken = 0;
  for (int i = 1; i <= flows; ++i) {
    meter.Add(Segment(Duration(i), i, 0, kSyn));
    while (meter.Take(flow)) ++taken;
    if (i % 1000 == 0) heap_growth = std::max(heap_growth, HeapBytes() - heap_before);
  }
  for (meter.Flush(); meter.Take(flow);) ++taken;
  testing::Test::RecordProperty("heap_bytes", std::to_string(heap_growth));
  EXPECT_EQ(taken, flows);
  EXPECT_THAT(report.adjusted.counts(),
              ElementsAre(Pair("flow_evicted", flows - options.max_flows)));
  EXPECT_LE(heap_growth, options.max_flows * kMeterBytesPerFlow);
}

TEST(MeterFlood, StaysWithinItsMemoryAndCountsEvictions) {
  FloodMeter(50'000, {.max_flows = 1000});
}

// Run with --gtest_also_run_disabled_tests.
TEST(MeterFlood, DISABLED_TenMillionFlows) { FloodMeter(10'000'000, {}); }

}  // namespace
}  // namespace driftgate
