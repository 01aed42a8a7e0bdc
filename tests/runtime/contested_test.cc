// The contested probe through the real store and label requests, on sides whose truth is known.
#include "lib/gate/contested.h"

#include "lib/adapt/trial.h"
#include "lib/runtime/analyst_evidence.h"
#include "tests/support/loop.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

struct ContestedWindow {
  bool challenger_only;
  int flows;
  double attack_share;
};

class SimulatedProbe {
 public:
  SimulatedProbe(int64_t id, const std::vector<ContestedWindow>& windows, Tables& tables)
      : key_{id, v1::PURPOSE_PROBE}, tables_(tables), random_(id, "simulation") {
    probe_.set_compared(100'000);
    for (const ContestedWindow& window : windows) {
      internal::Sample sample;
      sample.set_population(window.flows);
      while (sample.flows_size() < std::min(64, window.flows)) {
        const std::string flow_id = fmt::format("{}-{}", id, truth_.size());
        sample.add_flows()->mutable_verdict()->set_flow_id(flow_id);
        truth_[flow_id] =
            random_.Unit() < window.attack_share ? v1::LABEL_ATTACK : v1::LABEL_BENIGN;
      }
      tables.requests.AddContested(id, window.challenger_only, 1, sample);
      v1::ContestedSide& side = window.challenger_only ? *probe_.mutable_challenger_only()
                                                       : *probe_.mutable_incumbent_only();
      side.set_flows(side.flows() + window.flows);
      side.set_sampled(side.sampled() + sample.flows_size());
    }
  }

  // The analyst answers half of the open requests at a time, attacks first, and the gate looks each
  // time.
  v1::Decision Run(const ContestRules& rules, double unsure_share) {
    for (bool over = false;;) {
      const std::vector<bool> picks(probe_.picks().begin(), probe_.picks().end());
      const EvidenceArrived answer = analyst_.Answer(
          {.key = key_, .count = probe_.picks_size(), .picks = picks}, tables_, Time());
      const Evidence& rows = answer.rows;
      probe_.set_chance_picks(
          std::min(probe_.chance_picks(), answer.skewed_from.value_or(INT_MAX)));
      const v1::Decision decision = DecideContested(rules, probe_, LabelsOf(rows), over);
      if (decision.ruling() != v1::RULING_UNDECIDED) {
        tables_.requests.Withdraw(key_.proposal_id, std::nullopt);
        return decision;
      }
      if (rows.size() == picks.size())
        over = !PickContested(rules, false, key_.proposal_id, probe_);
      std::vector<OpenRequest> open = tables_.requests.ListOpen(v1::PURPOSE_PROBE, {}, 100);
      std::ranges::stable_sort(open, std::greater(),
                               [&](const OpenRequest& o) { return truth_[o.request.flow_id()]; });
      open.resize(std::min<size_t>(open.size(), rules.block / 2));
      for (const OpenRequest& o : open) {
        const std::string& flow_id = o.request.flow_id();
        tables_.labels.Add(flow_id,
                           random_.Unit() < unsure_share ? v1::LABEL_UNSURE : truth_[flow_id],
                           {v1::LABEL_SOURCE_ANALYST});
      }
    }
  }

 private:
  EvidenceKey key_;
  Tables& tables_;
  Random random_;
  AnalystEvidence analyst_{{}, 1};
  v1::ContestedProbe probe_;
  std::map<std::string, v1::Label> truth_;
};

double CommitRate(const std::vector<ContestedWindow>& windows, const ContestRules& rules,
                  int trials, double unsure_share = 0) {
  int commits = 0;
  EXPECT_OK(Store::OpenTemporary().value()->Transact([&](Tables& tables) {
    v1::WindowSummary window;
    window.set_number(1);
    tables.windows.Add(window, {}, Time());
    for (int trial = 1; trial <= trials; ++trial)
      commits += SimulatedProbe(trial, windows, tables).Run(rules, unsure_share).ruling() ==
                         v1::RULING_COMMIT
                     ? 1
                     : 0;
    return absl::OkStatus();
  }));
  return static_cast<double>(commits) / trials;
}

constexpr ContestRules kCertified{ContestMode::kCertified, /*miss_cost=*/3};

TEST(ContestedProbe, HoldsItsLevelWithUnequalWindowsAndAnswersOutOfOrder) {
  // With a miss worth three false alerts, a side of one quarter attacks is worth nothing. Each side
  // is that, but most of its sampled flows are of small windows that flatter the challenger.
  std::vector<ContestedWindow> windows = {{true, 2400, 0.1}, {false, 1200, 0.3125}};
  windows.insert(windows.end(), 4, {true, 150, 0.85});
  windows.insert(windows.end(), 2, {false, 150, 0});
  const double rate = CommitRate(windows, kCertified, 400);
  RecordProperty("false_commit_rate", std::to_string(rate));
  EXPECT_LE(rate, kCertified.alpha);
}

TEST(ContestedProbe, HoldsItsLevelWhenTheCapOutlastsTheSamplesOfLargeWindows) {
  // As above. Once the 64 flows that the large window kept are asked about, only flattering ones
  // are left.
  std::vector<ContestedWindow> windows = {{true, 2400, 0.1}, {false, 1200, 0.3125}};
  windows.insert(windows.end(), 4, {true, 150, 0.85});
  windows.insert(windows.end(), 2, {false, 150, 0});
  EXPECT_LE(CommitRate(windows, {ContestMode::kCertified, 3, 0.05, /*cap=*/300, /*block=*/64}, 40),
            0.05);
}

TEST(UniformProbe, KeepsALargeWindowsShareUntilItsSampleRunsOutAndThenSaysSo) {
  EXPECT_OK(Store::OpenTemporary().value()->Transact([&](Tables& tables) {
    // Window 1 is half of the traffic, and keeps 200 of its flows. The other four keep all theirs.
    Random random(1, "flows");
    for (int number = 1; number <= 5; ++number) {
      internal::Window window = *WindowOf(MakeFlows(Regime::kOld, number == 1 ? 200 : 1000, random),
                                          1000 * number, false);
      if (number == 1) window.set_flows(4000);
      v1::WindowSummary summary;
      summary.set_number(number);
      summary.set_flows(window.flows());
      tables.windows.Add(summary, window, Time());
    }
    AnalystEvidence analyst({}, 1);
    const auto ask = [&](int count) {
      return analyst.Answer({.key = {1, v1::PURPOSE_PROBE}, .count = count}, tables, Time());
    };
    EXPECT_EQ(ask(300).skewed_from, std::nullopt);
    const auto of_large_window = [](const OpenRequest& open) {
      return open.request.flow_id().starts_with("test-1");
    };
    EXPECT_NEAR(std::ranges::count_if(tables.requests.ListOpen(v1::PURPOSE_PROBE, {}, 300),
                                      of_large_window),
                150, 20);
    EXPECT_EQ(ask(600).skewed_from, 300);
    return absl::OkStatus();
  }));
}

TEST(ContestedProbe, CertifiesABetterChallengerThoughATenthOfAnswersAreUnsure) {
  const double rate = CommitRate({{true, 2000, 0.7}, {false, 300, 0.1}}, kCertified, 50, 0.1);
  RecordProperty("commit_rate", std::to_string(rate));
  EXPECT_GE(rate, 0.9);
}

TEST(ContestedProbe, OneThatOnlyRemovesFalseAlertsCommitsOnTheEstimateAlone) {
  const std::vector<ContestedWindow> windows = {{false, 500, 0}};
  EXPECT_EQ(CommitRate(windows, {ContestMode::kSequential}, 3), 1);
  EXPECT_EQ(CommitRate(windows, {ContestMode::kCertified}, 3), 0);
}

TEST(ContestedProbe, AFixedBudgetWeighsMissesAgainstFalseAlerts) {
  const std::vector<ContestedWindow> windows = {{true, 1000, 0.25}};
  EXPECT_GE(CommitRate(windows, {ContestMode::kFixed, 20, 0.05, 32}, 20), 0.9);
  EXPECT_LE(CommitRate(windows, {ContestMode::kFixed, 1, 0.05, 32}, 20), 0.1);
}

TEST(ContestedProbe, ASideWithoutLabelsLeavesTheEstimateInDoubt) {
  v1::ContestedProbe probe;
  probe.set_compared(420);
  probe.mutable_challenger_only()->set_flows(16);
  probe.mutable_incumbent_only()->set_flows(5);
  probe.mutable_picks()->Resize(5, false);
  const v1::Decision decision = DecideContested({}, probe, std::vector(5, v1::LABEL_ATTACK), false);
  EXPECT_GT(decision.gain_standard_error(), std::abs(decision.gain()));
}

}  // namespace
}  // namespace driftgate
