#include <cmath>

#include "lib/flow/batch.h"
#include "lib/flow/community_id.h"
#include "lib/flow/feature_sets.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

IpAddress Ip(std::string_view text) { return IpAddress::Parse(text).value(); }

v1::FeatureSchema Numbers(std::initializer_list<const char*> names) {
  v1::FeatureSchema schema;
  for (const char* name : names) schema.add_numbers(name);
  return schema;
}

TEST(Network, ContainsWhatItsPrefixCovers) {
  EXPECT_TRUE(Network::Parse("10.0.0.0/9")->Contains(Ip("10.127.255.255")));
  EXPECT_FALSE(Network::Parse("10.0.0.0/9")->Contains(Ip("10.128.0.0")));
  EXPECT_TRUE(Network::Parse("2001:db8::1")->Contains(Ip("2001:DB8:0::1")));
  EXPECT_FALSE(Network::Parse("0.0.0.0/0")->Contains(Ip("::1")));
  EXPECT_FALSE(Network::Parse("10.0.0.0/33"));
}

TEST(Network, AnIpv4AddressInMappedFormIsIpv4) {
  EXPECT_EQ(Ip("::ffff:192.0.2.1").ToString(), "192.0.2.1");
  EXPECT_EQ(Ip("0:0:0:0:0:FFFF:C000:201"), Ip("192.0.2.1"));
  EXPECT_EQ(Ip("64:ff9b::ffff:192.0.2.1").bytes().size(), 16);
  EXPECT_EQ(SocketAddress::Parse("[::ffff:192.0.2.1]:80")->ip, Ip("192.0.2.1"));
  EXPECT_TRUE(Network::Parse("::ffff:10.0.0.0/104")->Contains(Ip("10.9.9.9")));
  EXPECT_FALSE(Network::Parse("::ffff:10.0.0.0/104")->Contains(Ip("11.0.0.0")));
  EXPECT_EQ(Network::Parse("::ffff:10.0.0.1")->prefix_bits(), 32);
  EXPECT_FALSE(Network::Parse("::ffff:10.0.0.0/8"));
}

TEST(CommunityId, MatchesTheSpecificationsBaseline) {
  SKIP_WITHOUT_TEST_DATA();
  const Json baseline = Json::parse(
      ReadFile(TestData("samples/pcap/expected/communityid-baseline.json"), 1 << 20).value());
  ASSERT_GT(baseline.size(), 20);
  for (const Json& entry : baseline) {
    FlowRecord flow{.src_ip = Ip(entry["saddr"].get<std::string>()),
                    .dest_ip = Ip(entry["daddr"].get<std::string>()),
                    .proto = entry["proto"].get<uint8_t>()};
    if (!entry["sport"].is_null()) {
      flow.src_port = entry["sport"].get<uint16_t>();
      flow.dest_port = entry["dport"].get<uint16_t>();
    }
    EXPECT_EQ(CommunityId(flow), entry["communityid"].get<std::string>());
  }
}

TEST(Schema, MatchesNamesInAnyOrderAndSpelling) {
  EXPECT_THAT(MatchFeatures(Numbers({" B b", "a"}), Numbers({"A", "b_b"}))->numbers,
              ElementsAre(1, 0));
}

TEST(Schema, NamesWhatIsMissingAndWhatIsUnexpected) {
  EXPECT_THAT(MatchFeatures(Numbers({"a", "x"}), Numbers({"a", "b"})),
              FailsWith("missing 'b'; unexpected 'x'"));
  EXPECT_THAT(MatchFeatures(Numbers({"a", "a"}), Numbers({"a"})), FailsWith("unexpected 'a'"));
}

TEST(FlowBatch, RefusesAMalformedFlowAndAddsNothing) {
  FlowBatch batch(Numbers({"a"}));
  const FeatureOrder order{.numbers = {0}};
  v1::Flow flow;
  EXPECT_THAT(batch.Add(flow, order), FailsWith("it has 0 numbers"));
  flow.add_numbers(1);
  flow.set_src_ip("10.0.0");
  EXPECT_THAT(batch.Add(flow, order), FailsWith("not an IP address"));
  flow.clear_src_ip();
  flow.mutable_start()->set_seconds(INT64_MAX);
  EXPECT_THAT(batch.Add(flow, order), FailsWith("outside the years"));
  EXPECT_TRUE(batch.empty());
}

TEST(FlowBatch, CategoriesIgnoreCaseAndHowAbsenceIsSpelled) {
  EXPECT_EQ(CategoryOf("DNS"), CategoryOf("dns"));
  EXPECT_EQ(CategoryOf("-"), CategoryOf(""));
  EXPECT_NE(CategoryOf("dns"), CategoryOf("http"));
}

TEST(FeatureSets, CountersHaveTheirDocumentedValues) {
  const FlowRecord flow{.dest_port = 443,
                        .proto = kTcp,
                        .start = Time(),
                        .end = Time(std::chrono::seconds(2)),
                        .packets_fwd = 4,
                        .packets_bwd = 2,
                        .bytes_fwd = 300,
                        .bytes_bwd = 100};
  const FeatureSet& set = *FindFeatureSet("counters.v1").value();
  std::vector<double> numbers(set.size);
  set.Compute(flow, {}, numbers);
  using std::log;
  EXPECT_THAT(numbers, testing::Pointwise(
                           testing::DoubleNear(1e-12),
                           std::vector<double>{log(2001), log(5), log(3), log(301), log(101),
                                               log(76), log(51), 0.75, 1, 1, 0, 0, log(444)}));
}

}  // namespace
}  // namespace driftgate
