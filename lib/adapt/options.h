#pragma once

#include <cstdint>
#include <string>

#include "lib/base/time.h"
#include "lib/drift/baseline.h"
#include "lib/model/learner.h"

namespace driftgate {

struct TrainingOptions {
  LearnerOptions learner;
  // The size of a first model, which challengers are topped up towards.
  int per_class = 2000;
  // The labels that a proposal waits for before it trains.
  int fresh_labels = 192;
  // Further ones, kept back, under a policy that estimates accuracy without a probe.
  int validation_labels = 64;
  // Under a policy that chooses its labels: how many must be new before anything but a missed
  // attack leads to training.
  int chosen_labels = 32;
  // See TrainingRecipe.
  bool top_up = true;
  int max_weight = 20;
  // "own", or "frozen" to reuse the first model's.
  std::string preprocessing = "own";
  // With no model, a novelty baseline is learnt from so many windows, to alert on this share.
  int novelty_windows = 8;
  double novelty_alert_share = 0.01;
};

struct GateOptions {
  int probe_size = 32;
  // A probe is continued up to this size until it holds both classes.
  int probe_cap = 128;
  // Sequential gates look, and probes are continued, in blocks of this many labels.
  int block = 16;
  double margin = 0;
  // 0 means the policy's own level.
  double alpha = 0;
  // How an undecided probe goes on in later windows: "accumulate", "cohort" or "refresh".
  std::string deferral = "cohort";
  int deferral_windows = 5;
  // If not 0, the levels of all proposals ever made add up to at most this: in `lifetime_proposals`
  // equal shares ("bonferroni"), or in shares that fall as 1 / j^2 ("series").
  double lifetime_alpha = 0;
  std::string lifetime_spending = "bonferroni";
  int lifetime_proposals = 10;
  // Whether a probe passes over flows whose features either model trained on.
  bool exclude_trained = false;
  // Whether an operator must confirm each commit.
  bool approval = false;

  // The contested probe; see ContestRules. The mode is "fixed", "sequential" or "certified".
  std::string contested = "sequential";
  double miss_cost = 20;
  int label_cap = 48;
  // It waits for more contested flows until both models have scored this many.
  int shadow_flows = 4096;

  // The vetoes, as shares of all flows, a share of past attacks, and Model::ScoringCost.
  double alert_budget = 1;
  double false_alert_budget = 0.05;
  double recall_loss = 0.05;
  int64_t scoring_cost = 500'000;
};

struct ControllerOptions {
  std::string policy = "auto";
  uint64_t seed = 1;
  // Whether something else learns from answers about activities. See Controller::StandsBy.
  bool beside_activity_learner = false;
  MonitorOptions monitor;
  TrainingOptions training;
  GateOptions gate;
  // A proposal expires after this long without progress. Each answer starts it again, so it follows
  // any label budget; four days outlast a long weekend.
  Duration label_deadline = std::chrono::days(4);
  Duration training_deadline = std::chrono::hours(1);
  // Once the windows span this much, baselines are drawn from all of it and renewed after a
  // rejection too, so that the daily rhythm of a network is not taken for drift.
  Duration baseline_span = std::chrono::days(1);
};

}  // namespace driftgate
