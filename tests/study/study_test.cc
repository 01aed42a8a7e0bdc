#include "lib/study/study.h"

#include <set>

#include "lib/study/report.h"
#include "tests/support/loop.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

// Values are rounded, so that many flows share a feature vector, within pools and across them.
Pools CoarsePools() {
  Random random(1, "pools");
  Pools pools{.schema = TestSchema()};
  for (size_t pool = 0; pool < Pools::kCount; ++pool) {
    FlowBatch& flows = pools.flows[pool] =
        MakeFlows(pool < 2 ? Regime::kOld : Regime::kNew, 1000, random, pool % 2);
    for (size_t row = 0; row < flows.size(); ++row) {
      for (double& value : flows.numbers(row)) value = std::round(value);
    }
  }
  NumberVectors(pools);
  return pools;
}

StudyResult SmallStudy(StudyOptions options, const std::string& monitor = "ks") {
  ControllerOptions controller = SmallOptions();
  UsePaperProtocol(controller);
  controller.training.per_class = 60;
  controller.training.validation_labels = 16;
  controller.monitor.name = monitor;
  options.stream.windows = 30;
  options.stream.window_flows = kTestWindowFlows;
  options.stream.ramp_windows = 10;
  return RunStudy(CoarsePools(), options, controller).value();
}

TEST(Pools, LeaveOutColumnsThatGiveTheAnswerAway) {
  const Scratch scratch;
  const std::string raw = scratch.Write("raw.csv",
                                        "id,ts,src_ip,src_port,bytes,attack_cat,label\n"
                                        "1,1700000000,10.0.0.1,40000,120,Normal,0\n"
                                        "2,1700000060,10.0.0.9,40001,60,Scan,1\n");
  const Pools pools = LoadPools(raw, raw, {}).value();
  EXPECT_THAT(pools.schema.numbers(), ElementsAre("bytes", "src_port"));
  EXPECT_EQ(pools.schema.texts_size(), 0);
}

TEST(Roles, ExactRolesShareNoVectorWhileRowRolesDo) {
  const Pools pools = CoarsePools();
  const Roles exact = Roles::Assign(pools, true, 1).value();
  std::map<std::vector<double>, std::set<Role>> roles_of;
  size_t rows = 0;
  for (const Role role : {Role::kEvaluation, Role::kTraining, Role::kProbe}) {
    for (size_t pool = 0; pool < Pools::kCount; ++pool) {
      for (const uint32_t row : exact.rows(role, pool)) {
        const FeatureRows& features = pools.flows[pool].features();
        // As keys, -0 and 0 are the same.
        std::vector<double> vector(features.numbers[row].begin(), features.numbers[row].end());
        vector.push_back(static_cast<double>(features.categories[row][0]));
        roles_of[vector].insert(role);
        ++rows;
      }
    }
  }
  EXPECT_EQ(rows, 4000);
  for (const auto& [vector, roles] : roles_of) ASSERT_EQ(roles.size(), 1);
  EXPECT_EQ(exact.Audit().vectors_in_two_roles, 0);
  EXPECT_LT(exact.Audit().largest_share_error, 0.02);
  EXPECT_GT(Roles::Assign(pools, false, 1)->Audit().evaluation_in_training, 0.8);
}

TEST(Roles, APoolOfOneVectorCannotFillExactRoles) {
  Pools pools = CoarsePools();
  for (size_t row = 1; row < 1000; ++row) pools.flows[3].Copy(row, pools.flows[3], 0);
  NumberVectors(pools);
  EXPECT_THAT(Roles::Assign(pools, true, 1),
              FailsWith("the current pool's attack flows are too few, or too much alike"));
}

TEST(Timeline, ASmallBatchIsABalancedPrefixOfALargeOneAtTheWindowsShare) {
  const Pools pools = CoarsePools();
  const Roles roles = Roles::Assign(pools, false, 1).value();
  const Timeline timeline{roles, {}, 1};
  const Evidence small = timeline.Draw(Role::kTraining, "training", 20).Take(200);
  const Evidence large = timeline.Draw(Role::kTraining, "training", 20).Take(800);
  for (size_t i = 0; i < small.size(); ++i)
    ASSERT_EQ(small[i].SerializeAsString(), large[i].SerializeAsString());
  EXPECT_EQ(std::ranges::count_if(small, IsAttack), 100);
  EXPECT_NEAR(
      std::ranges::count_if(
          small, [](const auto& row) { return IsAttack(row) && row.numbers(1) > row.numbers(0); }),
      25, 1);
  EXPECT_EQ(std::ranges::count_if(timeline.Draw(Role::kEvaluation, "stream", 1, 0.01).Take(1000),
                                  IsAttack),
            10);
}

TEST(Study, AnArmsResultDependsNeitherOnJobsNorOnTheOtherArms) {
  const StudyResult alone =
      SmallStudy({.policies = {"point"}, .sizes = {40}, .seeds = 3, .jobs = 1});
  const StudyResult among = SmallStudy(
      {.policies = {"ensemble", "always", "point"}, .sizes = {20, 40}, .seeds = 3, .jobs = 3});
  for (size_t seed = 0; seed < 3; ++seed) {
    const ArmRun& a = alone.seeds[seed].runs.back();
    const ArmRun& b = among.seeds[seed].runs.back();
    EXPECT_EQ(std::tuple(a.accuracy.attacks_caught, a.accuracy.false_alerts, a.labels),
              std::tuple(b.accuracy.attacks_caught, b.accuracy.false_alerts, b.labels));
  }
}

TEST(Study, AdaptingToANewAttackIsAMaterialGainAndItsLabelsAreCounted) {
  const StudyReport report =
      Summarise(SmallStudy({.policies = {"always", "point"}, .sizes = {40}, .seeds = 6}));
  const ArmSummary& point = report.arms.back();
  EXPECT_EQ(report.arms.front().labels, 0);
  EXPECT_DOUBLE_EQ(point.labels_by_purpose.at(v1::PURPOSE_TRAINING), 80 * point.proposals);
  EXPECT_DOUBLE_EQ(point.labels_by_purpose.at(v1::PURPOSE_PROBE), 32 * point.proposals);
  EXPECT_GT(point.future_values.back().mean, 0.1);
  ASSERT_EQ(report.contrasts.size(), 3);
  EXPECT_EQ(report.contrasts[1].name, "point - never");
  EXPECT_NEAR(report.contrasts[1].estimate.mean,
              point.balanced_accuracy - report.arms.front().balanced_accuracy, 1e-12);
  EXPECT_EQ(report.contrasts[1].verdict, "material_gain");
  EXPECT_TRUE(report.contrasts[1].recall_holds);
}

TEST(Study, WithoutDriftVbcSgCommitsNothingThatTheRandomTriggerProposes) {
  const StudyReport report = Summarise(SmallStudy(
      {.policies = {"always", "vbc-sg"}, .sizes = {40}, .seeds = 4, .stream = {.drift = false}},
      "random"));
  EXPECT_GT(report.arms[1].commits, 0);
  EXPECT_GT(report.arms[2].proposals, 0);
  EXPECT_EQ(report.arms[2].commits, 0);
}

TEST(Pools, NameTheFileThatIsEmptyHasOneClassOrOtherColumns) {
  const Scratch scratch;
  const std::string good = scratch.Write("good.csv", "x,y,label\n1,2,0\n3,4,1\n");
  EXPECT_THAT(LoadPools(good, scratch.Write("empty.csv", "x,y,label\n"), {}),
              FailsWith("empty.csv: found no flows"));
  EXPECT_THAT(LoadPools(scratch.Write("one.csv", "x,y,label\n1,2,0\n"), good, {}),
              FailsWith("one.csv: a pool needs both classes"));
  EXPECT_THAT(LoadPools(good, scratch.Write("other.csv", "x,z,label\n1,2,0\n"), {}),
              FailsWith("missing 'y'; unexpected 'z'"));
}

TEST(Inference, HolmMatchesTheReferenceValues) {
  SKIP_WITHOUT_TEST_DATA();
  const Json holm = ReferenceValues("gates.json")["holm"];
  EXPECT_THAT(
      HolmAdjust(holm["p"].get<std::vector<double>>()),
      testing::Pointwise(testing::DoubleNear(1e-9), holm["adjusted"].get<std::vector<double>>()));
}

TEST(Inference, GivesEachVerdictWhereItIsDue) {
  const auto verdict = [](double mean, double spread) {
    std::vector<double> differences(30, mean + spread);
    std::fill_n(differences.begin(), 15, mean - spread);
    const PairedEstimate estimate = Bootstrap(differences);
    EXPECT_NEAR(estimate.ci95.high - mean, 1.96 * spread / std::sqrt(30), 0.06 * spread);
    return JudgeContrast(estimate, estimate.p);
  };
  EXPECT_EQ(verdict(0.01, 0.01), "material_gain");
  EXPECT_EQ(verdict(-0.01, 0.01), "material_cost");
  EXPECT_EQ(verdict(0.002, 0.001), "resolved_sub_material");
  EXPECT_EQ(verdict(0.0005, 0.005), "compatible");
  EXPECT_EQ(verdict(0.01, 0.1), "unresolved");
  EXPECT_EQ(Bootstrap(std::vector{0.5}).p, 1);
}

TEST(Inference, CorrelationIsPearsons) {
  EXPECT_NEAR(Correlation(std::vector{1.0, 2.0, 3.0}, std::vector{3.0, 1.0, 2.0}).value(), -0.5,
              1e-12);
  EXPECT_FALSE(Correlation(std::vector{1.0, 2.0, 3.0}, std::vector{2.0, 2.0, 2.0}));
}

}  // namespace
}  // namespace driftgate
