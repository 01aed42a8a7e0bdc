#include "lib/fleet/rollout.h"

#include "tests/support/testing.h"

namespace driftgate {
namespace {

class RolloutTest : public testing::Test {
 protected:
  RolloutTest() {
    for (int sensor = 0; sensor < 25; ++sensor) {
      v1::SensorReport& report = reports_[fmt::format("s{}", sensor)];
      report.set_run(fmt::format("s{}.r1", sensor));
      report.set_flows_per_second(sensor);
    }
    Want(1);
  }

  void Want(int64_t version) {
    wanted_.set_incumbent_version(version);
    Pass(std::chrono::seconds(4));
  }

  // Sensors that do not refuse take what they are told.
  void Pass(Duration span) {
    for (const Time end = now_ + span; now_ < end; now_ += kReportInterval) {
      for (auto& [name, report] : reports_) {
        if (report.refusal().empty()) report.set_model_version(VersionOf(name));
        ASSERT_OK(roster_.Hear(name, report.SerializeAsString(), now_));
      }
      stage_ = NextStage(stage_.order, wanted_, roster_.contacts(), options_, now_);
    }
  }

  int64_t VersionOf(const std::string& sensor) const {
    return DeploymentFor(stage_.order, sensor).incumbent_version();
  }

  RolloutOptions options_{.soak = std::chrono::seconds(60)};
  std::map<std::string, v1::SensorReport> reports_;
  Roster roster_;
  internal::Deployment wanted_;
  Stage stage_;
  Time now_ = Time(std::chrono::days(1000));
};

TEST_F(RolloutTest, ACommitGoesToTheBusiestTenthAndThenToAll) {
  EXPECT_EQ(VersionOf("s0"), 1);
  wanted_.add_shadow_versions(1);
  Want(2);
  EXPECT_THAT(stage_.order.canaries(), ElementsAre("s24", "s23", "s22"));
  Pass(std::chrono::seconds(56));
  EXPECT_EQ(VersionOf("s24"), 2);
  EXPECT_EQ(VersionOf("s0"), 1);
  EXPECT_THAT(DeploymentFor(stage_.order, "s0").shadow_versions(), IsEmpty());
  Pass(std::chrono::seconds(4));
  EXPECT_EQ(VersionOf("s0"), 2);
  EXPECT_THAT(DeploymentFor(stage_.order, "s0").shadow_versions(), ElementsAre(1));
  EXPECT_EQ(stage_.waiting_for, "");
}

TEST_F(RolloutTest, OneCanaryThatRefusesHoldsItUp) {
  Want(2);
  reports_["s23"].set_refusal("the deployment: it is damaged");
  Pass(std::chrono::minutes(3));
  EXPECT_EQ(VersionOf("s0"), 1);
  EXPECT_THAT(stage_.waiting_for, HasSubstr("canary s23"));
}

TEST_F(RolloutTest, AModelThatSilencesItsCanariesGetsNoOthersUnlessTheyAreNamed) {
  Want(2);
  reports_.erase("s24");
  reports_.erase("s23");
  Pass(std::chrono::minutes(3));
  EXPECT_EQ(VersionOf("s21"), 1);
  EXPECT_THAT(stage_.waiting_for, HasSubstr("contact with canary 's24', 's23'"));
  options_.canaries = {"s5"};
  Pass(std::chrono::seconds(70));
  EXPECT_EQ(VersionOf("s21"), 2);
}

TEST_F(RolloutTest, ACanaryThatRestartsBeginsItsSoakAgain) {
  options_.canaries = {"s5"};
  Want(2);
  for (int run = 2; run < 6; ++run) {
    Pass(std::chrono::seconds(40));
    reports_["s5"].set_run(fmt::format("s5.r{}", run));
  }
  EXPECT_EQ(VersionOf("s0"), 1);
}

TEST_F(RolloutTest, ACanaryWithoutFlowsProvesNothingWhileOthersHaveThem) {
  options_.canaries = {"s5"};
  Want(2);
  for (const char* busy : {"s0", "s0", "s0", "s5"}) {
    EXPECT_EQ(VersionOf("s0"), 1);
    reports_[busy].set_flows(reports_[busy].flows() + 1);
    Pass(std::chrono::seconds(30));
  }
  EXPECT_EQ(VersionOf("s0"), 2);
}

TEST_F(RolloutTest, ARollbackReachesAllAtOnceEvenToAModelThatOnlyCanariesHad) {
  Want(2);
  Want(3);
  EXPECT_EQ(VersionOf("s0"), 1);
  Want(2);
  EXPECT_EQ(VersionOf("s0"), 2);
  EXPECT_EQ(VersionOf("s24"), 2);
}

TEST_F(RolloutTest, TheRosterNoticesASharedNameAndTellsOfARefusalOnce) {
  v1::SensorReport twin;
  twin.set_run("s0.r2");
  twin.set_refusal("a\nb");
  EXPECT_EQ(roster_.Hear("s0", twin.SerializeAsString(), now_).value(), "a\\x0ab");
  EXPECT_EQ(roster_.Hear("s0", twin.SerializeAsString(), now_).value(), "");
  EXPECT_THAT(roster_.Hear("s1", twin.SerializeAsString(), now_), FailsWith("damaged"));
  Pass(kReportInterval);
  EXPECT_THAT(roster_.contacts()["s0"].report.problem(), HasSubstr("two sensors"));
}

}  // namespace
}  // namespace driftgate
