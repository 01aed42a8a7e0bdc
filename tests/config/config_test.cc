#include "lib/config/rules_file.h"
#include "lib/config/setting_ranks.h"
#include "lib/config/settings.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

class ConfigTest : public testing::Test {
 protected:
  absl::Status Load(std::string_view text) {
    return settings_.LoadFile(scratch_.Write("d.toml", text));
  }
  absl::StatusOr<std::vector<LabelRule>> Rules(std::string_view text) {
    return ReadLabelRules(scratch_.Write("r.toml", text));
  }

  Scratch scratch_;
  Settings settings_;
};

TEST_F(ConfigTest, FlagsOverrideTheFile) {
  ASSERT_OK(Load("policy = \"Strict\"\n[window]\nflows = 100\nseconds = 1.5\n"));
  ASSERT_OK(settings_.Override({"window.flows=64", "csv.ignore_columns=a,b"}));
  EXPECT_EQ(settings_.loop.controller.policy, "strict");
  EXPECT_EQ(settings_.loop.window.flows, 64);
  EXPECT_EQ(settings_.loop.controller.monitor.sample_flows, 64);
  EXPECT_EQ(settings_.loop.window.span, std::chrono::milliseconds(1500));
  EXPECT_THAT(settings_.input.csv.ignore_columns, ElementsAre("a", "b"));
}

TEST_F(ConfigTest, AnUnknownKeyIsAnErrorThatSuggestsTheRightOne) {
  EXPECT_THAT(Load("[window]\n\nflow = 3\n"),
              FailsWith("d.toml:3: unknown setting 'window.flow'; did you mean 'window.flows'?"));
  EXPECT_THAT(Load("[labels]\npolicy = \"point\"\n"), FailsWith("did you mean 'policy'?"));
  EXPECT_THAT(settings_.Override({"window=3"}), FailsWith("is a section"));
}

TEST_F(ConfigTest, ABadValueSaysWhatWouldDo) {
  EXPECT_THAT(Load("window.flows = 2.5"),
              FailsWith("window.flows: '2.5' is not a whole number from 16"));
  EXPECT_THAT(Load("policy = \"best\""), FailsWith("not one of auto, contested, never"));
  EXPECT_THAT(Load("policy = point"), FailsWith("d.toml:1: not valid TOML"));
  EXPECT_THAT(settings_.Override({"gate.alpha=nan"}), FailsWith("not a number from 0 to 0.5"));
}

TEST_F(ConfigTest, WhatItPrintsReadsBackTheSame) {
  ASSERT_OK(settings_.Override(
      {"gate.margin=0.25", "csv.label_column=a \"b\"\nc", "csv.text_columns=x,y"}));
  const Settings printed = std::exchange(settings_, {});
  ASSERT_OK(Load(printed.ToToml()));
  EXPECT_EQ(settings_.ToJson(), printed.ToJson());
}

TEST_F(ConfigTest, ASettingThatIsNoLongerListedStillCounts) {
  EXPECT_THAT(settings_.ToToml(), testing::Not(testing::HasSubstr("probe_cap")));
  ASSERT_OK(Load("[gate]\nprobe_cap = 77\n"));
  EXPECT_EQ(settings_.loop.controller.gate.probe_cap, 77);
  EXPECT_THAT(settings_.ToToml(), testing::HasSubstr("probe_cap = 77"));
}

TEST_F(ConfigTest, RanksNameSettingsThatExist) {
  const Json all = settings_.ToJson();
  for (const std::string_view key : kFirstSettings)
    EXPECT_TRUE(all.contains(std::string(key))) << key;
  for (const std::string_view key : kUnlistedSettings)
    EXPECT_TRUE(all.contains(std::string(key))) << key;
}

TEST_F(ConfigTest, RulesTakeOneValueOrAList) {
  const auto rules = Rules(R"([[rule]]
                              label = "Attack"
                              src = ["10.0.0.0/8", "2001:db8::1"]
                              dest_ports = [22, "8000-8100"]
                              proto = "TCP"
                              from = 1970-01-01T02:00:00+01:00
                              until = "1970-01-02"
                              [[rule]]
                              label = "benign")");
  ASSERT_OK(rules);
  FlowRecord flow{.src_ip = *IpAddress::Parse("2001:db8::1"),
                  .dest_port = 8050,
                  .proto = kTcp,
                  .start = Time(std::chrono::hours(1))};
  EXPECT_TRUE(rules->front().filter.Matches(flow));
  *flow.start -= Duration(1);
  EXPECT_FALSE(rules->front().filter.Matches(flow));
  EXPECT_TRUE(rules->back().filter.Matches(flow));
}

TEST_F(ConfigTest, ARuleThatWouldMatchTooMuchByMistakeIsRefused) {
  EXPECT_THAT(Rules("[[rule]]\nlabel = \"attack\"\ndest_port = 22\n"),
              FailsWith("r.toml:3: unknown key 'dest_port'; did you mean 'dest_ports'?"));
  EXPECT_THAT(Rules("[[rule]]\nlabel = \"attack\"\nsrc = []\n"), FailsWith("at least one value"));
  EXPECT_THAT(Rules("[[rule]]\nlabel = \"attack\"\nsrc = \"10.0.0/8\"\n"),
              FailsWith("not an address"));
  EXPECT_THAT(Rules("[[rule]]\nsrc = \"10.0.0.1\"\n"), FailsWith("needs label"));
  EXPECT_THAT(Rules("[rule]\nlabel = \"attack\"\n"), FailsWith("only [[rule]] tables"));
}

}  // namespace
}  // namespace driftgate
