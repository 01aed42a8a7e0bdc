#include "lib/labels/label_rule.h"

#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

TEST(LabelRules, TheFirstMatchWinsAndAnAbsentFieldMatchesNoCondition) {
  const std::vector<LabelRule> rules = {{.label = v1::LABEL_ATTACK,
                                         .filter = {.src = {*Network::Parse("10.0.0.0/8")},
                                                    .dest_ports = {{20, 22}},
                                                    .until = Time(Duration(5))}},
                                        {.label = v1::LABEL_BENIGN, .filter = {.proto = kTcp}}};
  const FlowRecord match{.src_ip = *IpAddress::Parse("10.1.1.1"),
                         .dest_port = 22,
                         .proto = kTcp,
                         .start = Time(Duration(4))};
  FlowBatch batch(TestSchema());
  for (int i = 0; i < 4; ++i) batch.record(batch.Add()) = match;
  batch.record(1).start = Time(Duration(5));
  batch.record(2).dest_port.reset();
  batch.record(3) = FlowRecord();
  ApplyLabelRules(rules, batch);
  EXPECT_EQ(batch.record(0).label, v1::LABEL_ATTACK);
  EXPECT_EQ(batch.record(1).label, v1::LABEL_BENIGN);
  EXPECT_EQ(batch.record(2).label, v1::LABEL_BENIGN);
  EXPECT_EQ(batch.record(3).label, v1::LABEL_UNSPECIFIED);
}

}  // namespace
}  // namespace driftgate
