#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/util/message_differencer.h>

#include "driftgate/v1/flow_service.pb.h"
#include "lib/fleet/envelope.h"
#include "lib/fleet/nats.h"
#include "lib/fleet/published_flows.h"
#include "lib/fleet/signing.h"
#include "lib/flow/feature_sets.h"
#include "lib/flow/window.h"
#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

internal::Window NoisyWindow(int flows, int features) {
  Random random(1, "window");
  internal::Window window;
  window.set_run("edge.r1");
  window.set_first_flow(1);
  window.set_flows(flows);
  for (int feature = 0; feature < features; ++feature)
    window.mutable_schema()->add_numbers(fmt::format("n{}", feature));
  internal::Sample& sample = *window.add_samples();
  sample.set_kind(internal::SAMPLE_KIND_ALL);
  sample.set_population(flows);
  for (int number = 1; number <= flows; ++number) {
    v1::ScoredFlow& scored = *sample.add_flows();
    scored.mutable_verdict()->set_flow_id(FlowId{window.run(), number}.ToString());
    for (int feature = 0; feature < features; ++feature)
      scored.mutable_flow()->add_numbers(random.Unit());
  }
  return window;
}

v1::ScoredFlow& FirstOf(internal::Window& window) {
  return *window.mutable_samples(0)->mutable_flows(0);
}

TEST(EnvelopeTest, AWindowArrivesAsItWasButNamedAndWithoutLabels) {
  internal::Window window = NoisyWindow(8, 3);
  internal::Window labelled = window;
  FirstOf(labelled).mutable_flow()->set_label(v1::LABEL_BENIGN);
  labelled.set_sensor("another");
  window.set_sensor("edge");
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
      UnpackWindow(PackWindow(labelled), "edge").value(), window));
}

TEST(EnvelopeTest, ALargeWindowIsThinnedEvenlyAndKeepsItsCounts) {
  const std::string bytes = PackWindow(NoisyWindow(2048, 200));
  EXPECT_LE(bytes.size(), kMaxNatsMessageBytes);
  const internal::Window window = UnpackWindow(bytes, "edge").value();
  const internal::Sample& sample = window.samples(0);
  EXPECT_EQ(window.flows(), 2048);
  EXPECT_EQ(sample.population(), 2048);
  ASSERT_EQ(sample.flows_size(), 512);
  const auto early = std::ranges::count_if(sample.flows(), [](const v1::ScoredFlow& flow) {
    return FlowId::Parse(flow.verdict().flow_id()).value_or(FlowId{}).number <= 1024;
  });
  EXPECT_NEAR(early, 256, 40);
}

TEST(EnvelopeTest, RefusesAWindowThatTheCoordinatorCouldNotUse) {
  const std::vector<std::pair<const char*, std::function<void(internal::Window&)>>> faults = {
      {"not this sensor's", [](internal::Window& w) { w.set_run("edge2.r1"); }},
      {"do not add up", [](internal::Window& w) { w.set_flows(0); }},
      {"do not add up", [](internal::Window& w) { w.set_alerts(9); }},
      {"do not add up", [](internal::Window& w) { w.set_first_flow(INT64_MAX); }},
      {"do not add up", [](internal::Window& w) { w.mutable_samples(0)->clear_flows(); }},
      {"do not add up", [](internal::Window& w) { w.mutable_samples(0)->set_population(7); }},
      {"out of range", [](internal::Window& w) { w.mutable_end()->set_seconds(INT64_MAX); }},
      {"names no feature", [](internal::Window& w) { w.clear_schema(); }},
      {"4 numbers", [](internal::Window& w) { FirstOf(w).mutable_flow()->add_numbers(1); }},
      {"a flow", [](internal::Window& w) { FirstOf(w).mutable_flow()->set_src_ip("nowhere"); }},
      {"no number", [](internal::Window& w) { FirstOf(w).mutable_verdict()->set_score(NAN); }},
      {"its own", [](internal::Window& w) { FirstOf(w).mutable_verdict()->set_flow_id("b.r1-1"); }},
      {"its own",
       [](internal::Window& w) { FirstOf(w).mutable_verdict()->set_flow_id("edge.r1-9"); }},
  };
  for (const auto& [cause, spoil] : faults) {
    internal::Window window = NoisyWindow(8, 3);
    spoil(window);
    EXPECT_THAT(UnpackWindow(PackWindow(window), "edge"), FailsWith(cause));
  }
  internal::StreamEnvelope newer;
  newer.set_format_version(3);
  EXPECT_THAT(UnpackWindow(newer.SerializeAsString(), "edge"), FailsWith("upgrade"));
}

TEST(EnvelopeTest, ManyAlertsAreSplitAmongMessagesThatFit) {
  const internal::Window window = NoisyWindow(400, 1000);
  internal::Findings findings;
  for (const v1::ScoredFlow& scored : window.samples(0).flows())
    *findings.add_alerts()->mutable_flow() = scored.flow();
  int alerts = 0;
  for (const internal::Findings& part : SplitFindings(findings)) {
    EXPECT_LE(PackFindings(part).size(), kMaxNatsMessageBytes);
    alerts += part.alerts_size();
  }
  EXPECT_EQ(alerts, 400);
  EXPECT_THAT(SplitFindings({}), IsEmpty());
}

TEST(SigningTest, NoChangedBitAndNoOtherKeyPasses) {
  const google::protobuf::LogSilencer of_bad_text;
  const KeyPair pair = KeyPair::Generate().value();
  TrustedKeys keys;
  ASSERT_OK(keys.Add(pair.public_key));
  internal::Order order;
  order.set_revision(7);
  const std::string bytes = SigningKey::FromPem(pair.private_key)->Sign(order);
  EXPECT_EQ(keys.Verify(bytes)->revision(), 7);
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string changed = bytes;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_FALSE(keys.Verify(changed).ok()) << bit;
  }

  const KeyPair next = KeyPair::Generate().value();
  const std::string by_next = SigningKey::FromPem(next.private_key)->Sign(order);
  EXPECT_THAT(keys.Verify(by_next), FailsWith("not in fleet.trusted_keys"));
  ASSERT_OK(keys.Add(next.public_key));
  EXPECT_OK(keys.Verify(by_next));
  EXPECT_THAT(SigningKey::FromPem(pair.public_key), FailsWith("private key"));
}

TEST(PublishedFlowsTest, WorksOutCountersAndCountsWhatItCannot) {
  const v1::FeatureSchema schema = FindFeatureSet("counters.v1").value()->Schema();
  const std::string line =
      R"({"src_ip": "10.0.0.1", "dest_ip": "10.0.0.2", "proto": 17, "label": "benign", "more": 1,)"
      R"( "start": "2026-01-05T09:00:00Z", "end": "2026-01-05T09:00:02Z", "packets_fwd": 1,)"
      R"( "packets_bwd": 0, "bytes_fwd": "60", "bytes_bwd": 0})";
  FlowBatch batch(schema);
  ReadReport report;
  ReadPublishedFlows(line + "\r\n\r\n{}\n{\n" + line, schema, batch, report);
  ReadPublishedFlows("\xff", schema, batch, report);
  ASSERT_EQ(batch.size(), 2);
  EXPECT_EQ(batch.record(1).bytes_fwd, 60);
  std::vector<double> features(schema.numbers_size());
  FindFeatureSet("counters.v1").value()->Compute(batch.record(1), {}, features);
  EXPECT_THAT(batch.numbers(1), testing::ElementsAreArray(features));
  FlowBatch table(TestSchema());
  ReadPublishedFlows(line, TestSchema(), table, report);
  EXPECT_THAT(report.skipped.counts(),
              ElementsAre(Pair("bad_flow", 2), Pair("bad_message", 1), Pair("wrong_features", 1)));
}

TEST(PublishedFlowsTest, KeepsSightingsInPlaceWhenAFlowIsSkipped) {
  v1::ScoreFlowsRequest request;
  request.mutable_schema()->add_numbers("a");
  request.add_flows();
  request.add_flows()->add_numbers(1);
  for (const size_t row : {1, 2})
    *request.add_sightings() = ToProto(Sighting{row, NameSighting{.name = "example.net"}});
  request.add_sightings()->set_before_flow(2);
  FlowBatch batch(request.schema());
  ReadReport report;
  ReadPublishedFlows(request.SerializeAsString(), request.schema(), batch, report);
  EXPECT_THAT(batch.sightings(), ElementsAre(testing::Field(&Sighting::before_row, 0),
                                             testing::Field(&Sighting::before_row, 1)));
  EXPECT_THAT(report.skipped.counts(), ElementsAre(Pair("bad_flow", 1), Pair("bad_sighting", 1)));
}

}  // namespace
}  // namespace driftgate
