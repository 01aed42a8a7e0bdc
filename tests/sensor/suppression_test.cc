#include "lib/sensor/suppression.h"

#include "lib/base/random.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

bool CoversPlainly(const Suppression& one, const FlowRecord& flow, Time now) {
  return now < one.expiry && one.filter.Matches(flow);
}

TEST(SuppressionIndexTest, AgreesWithTryingEachInTurn) {
  Random random(1, "suppressions");
  // Few enough that flows and suppressions often meet. The last two have the bits of the first.
  const std::vector<std::string> hosts{"10.0.0.1",    "10.0.0.2", "10.0.1.1", "192.0.2.1",
                                       "2001:db8::1", "",         "::a00:1",  "a00:1::"};
  const auto host = [&] { return hosts[random.Below(hosts.size())]; };
  const auto network = [&] {
    const std::vector<int> prefixes{0, 1, 23, 24, 31, 32, 64, 127, 128};
    return Network::Parse(fmt::format("{}/{}", host(), prefixes[random.Below(prefixes.size())]));
  };
  const auto port = [&] {
    return random.Below(3) == 0 ? std::nullopt : std::optional<uint16_t>(random.Below(2));
  };
  const auto time = [&] { return Time(std::chrono::seconds(1 + random.Below(4))); };

  int covered = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<Suppression> suppressions(random.Below(30));
    for (Suppression& one : suppressions) {
      if (const auto src = network()) one.filter.src.push_back(*src);
      if (const auto dest = network()) one.filter.dest.push_back(*dest);
      if (const auto only = port()) one.filter.dest_ports.push_back({*only, *only});
      one.expiry = time();
    }
    const SuppressionIndex index(suppressions);
    for (int i = 0; i < 100; ++i) {
      const FlowRecord flow{.src_ip = IpAddress::Parse(host()).value_or(IpAddress()),
                            .dest_ip = IpAddress::Parse(host()).value_or(IpAddress()),
                            .dest_port = port()};
      const Time now = time();
      const bool wanted = std::ranges::any_of(
          suppressions, [&](const Suppression& one) { return CoversPlainly(one, flow, now); });
      ASSERT_EQ(index.Covers(flow, now), wanted) << "round " << round << ", flow " << i;
      covered += wanted ? 1 : 0;
    }
  }
  EXPECT_THAT(covered, testing::AllOf(testing::Gt(3000), testing::Lt(27'000)));
}

}  // namespace
}  // namespace driftgate
