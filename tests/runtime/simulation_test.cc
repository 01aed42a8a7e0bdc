// Drives a daemon through random orders of events under every policy, and checks its invariants
// after each. DRIFTGATE_SIMULATION_SEEDS=N runs N orders for each policy, and
// DRIFTGATE_SIMULATION_FIRST_SEED where they begin. A failure prints the seed and the steps.
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include "lib/base/enum_name.h"
#include "lib/features/feature_change.h"
#include "lib/labels/bulk_labels.h"
#include "lib/labels/import.h"
#include "tests/runtime/invariants.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

constexpr int kSimulatedSteps = 40;

int FromEnvironment(const char* name, int otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  Require(text == nullptr || absl::SimpleAtoi(text, &otherwise), "the variable is a number");
  return otherwise;
}

class Simulation {
 public:
  Simulation(const std::string& policy, int seed)
      : random_(seed, policy), daemon_(DeriveSeed(seed, policy)), invariants_(daemon_) {
    Configure(policy);
    daemon_.labels = {.per_day = Chance(0.2) ? 24 : 0, .input_delay_windows = Chance(0.5) ? 1 : 0};
    if (Chance(0.3)) daemon_.retention.max_age = std::chrono::hours(1);
    flows_have_labels_ = Chance(0.15);
    actor_.set_name("operator");
  }

  absl::Status Run() {
    daemon_.Restart();
    if (Chance(0.85)) RETURN_IF_ERROR(daemon_.Dispatch(Import{actor_, ModelOf(Regime::kOld)}));
    RETURN_IF_ERROR(invariants_.Check());
    // Some runs are calm and get far; in others one kind of trouble is common.
    std::vector<const Move*> lots;
    for (const Move& move : Moves()) {
      const int boost = move.weight >= 10 ? 1 : Chance(0.4) ? 0 : Chance(0.2) ? 5 : 1;
      lots.insert(lots.end(), static_cast<size_t>(move.weight) * boost, &move);
    }
    for (int step = 0; step < kSimulatedSteps;) {
      const Move& move = *lots[random_.Below(lots.size())];
      if (move.is_possible != nullptr && !move.is_possible(*this)) continue;
      ++step;
      daemon_.now += std::chrono::seconds(random_.Below(90));
      RETURN_IF_ERROR(
          Step(move.name, /*disk_fails=*/Chance(0.04), [&] { return (this->*move.make)(); }));
    }
    return FallSilent();
  }

  const std::string& story() const { return story_; }
  const std::vector<v1::Proposal>& proposals() const { return invariants_.proposals(); }

 private:
  struct Move {
    const char* name;
    int weight;
    absl::Status (Simulation::*make)();
    bool (*is_possible)(const Simulation&) = nullptr;
  };

  static std::span<const Move> Moves() {
    using S = Simulation;
    constexpr auto kHasFlows = [](const S& s) { return !s.daemon_.flow_ids.empty(); };
    static const auto moves = std::to_array<Move>({
        {"traffic", 24, &S::Traffic},
        {"answers", 30, &S::Answer, [](const S& s) { return !s.daemon_.Pending().empty(); }},
        {"training ends", 50, &S::EndTraining, [](const S& s) { return !s.daemon_.jobs.empty(); }},
        {"result again", 2, &S::RepeatResult, [](const S& s) { return !s.results_.empty(); }},
        {"tick", 4, &S::TickSoon},
        {"deadline", 2, &S::TickLate},
        {"volunteers", 4, &S::Volunteer, kHasFlows},
        {"correction", 2, &S::Correct, [](const S& s) { return !s.labelled_.empty(); }},
        {"retraction", 2, &S::Retract, [](const S& s) { return !s.labelled_.empty(); }},
        {"rule", 2, &S::ToggleRule},
        {"restart", 3, &S::Restart},
        {"other settings", 2, &S::Reconfigure},
        {"retrain", 4, &S::OrderRetraining},
        {"import", 2, &S::ImportModel},
        {"promote", 3, &S::PromoteModel},
        {"reject", 1, &S::RejectProposal},
        {"rollback", 3, &S::RollBack},
        {"freeze", 2, &S::ToggleFreeze},
        {"features", 1, &S::SwitchFeatures},
    });
    return moves;
  }

  static const ModelPtr& ModelOf(Regime regime) {
    static const std::array models = {TinyModel(Regime::kOld), TinyModel(Regime::kNew)};
    return models[regime == Regime::kOld ? 0 : 1];
  }

  bool Chance(double share) { return random_.Unit() < share; }

  template <typename T>
  const T& AnyOf(const std::vector<T>& items) {
    return items[random_.Below(items.size())];
  }

  void Configure(const std::string& policy) {
    ControllerOptions& options = daemon_.options = TinyOptions(policy);
    options.seed = random_.Below(1000);
    options.training.top_up = Chance(0.8);
    options.gate.approval = Chance(0.1);
    options.gate.exclude_trained = Chance(0.1);
    options.gate.lifetime_alpha = Chance(0.1) ? 0.5 : 0;
    options.gate.lifetime_proposals = 2;
    options.gate.deferral = AnyOf<std::string>({"accumulate", "cohort", "refresh"});
    options.gate.contested = AnyOf<std::string>({"sequential", "sequential", "fixed", "certified"});
  }

  // A step may be refused, but only the disk or an operator's mistake is a reason to.
  absl::Status Step(const char* name, bool disk_fails, const std::function<absl::Status()>& make) {
    daemon_.disk_fails = disk_fails;
    const absl::Status status = make();
    daemon_.disk_fails = false;
    const v1::Proposal& open = daemon_.state().open_proposal();
    story_ += fmt::format("{}: {}, model {}, proposal {} {} {}\n", name, daemon_.options.policy,
                          daemon_.controller().incumbent().version, open.id(),
                          EnumName(open.state()), MessageOf(status));
    if (absl::IsDataLoss(status) || absl::IsInternal(status) ||
        (absl::IsUnavailable(status) && !disk_fails))
      return status;
    return invariants_.Check();
  }

  // Nobody answers and no training ends, though traffic may go on. Whatever is open must close.
  absl::Status FallSilent() {
    const int64_t open = daemon_.state().open_proposal().id();
    const int64_t on_probation = daemon_.state().on_probation().id();
    const auto lingers = [&] {
      const internal::ControllerState& state = daemon_.state();
      // A frozen daemon holds a rollback back for as long as it is frozen.
      return (open != 0 && state.open_proposal().id() == open) ||
             (on_probation != 0 && state.on_probation().id() == on_probation && !state.frozen());
    };
    flows_have_labels_ = false;
    const bool has_traffic = Chance(0.3);
    const bool restarts = Chance(0.2);
    for (const Time limit = daemon_.now + 8 * daemon_.options.label_deadline; lingers();) {
      if (daemon_.now > limit) return FailedPrecondition("proposals end: one outlasts 8 deadlines");
      daemon_.now += daemon_.options.label_deadline * 3 / 5;
      if (restarts) RETURN_IF_ERROR(Step("restart", false, [&] { return Restart(); }));
      RETURN_IF_ERROR(Step("silence", false, [&] { return daemon_.Dispatch(Tick{!has_traffic}); }));
      if (has_traffic) RETURN_IF_ERROR(Step("traffic", false, [&] { return Traffic(); }));
    }
    return absl::OkStatus();
  }

  // A window may stay open, or queued, across a swap. One is delivered in a step.
  absl::Status Traffic() {
    if (Chance(0.15)) regime_ = regime_ == Regime::kOld ? Regime::kNew : Regime::kOld;
    if (daemon_.windows.size() < 2)
      daemon_.Score(regime_, 24 + random_.Below(24), flows_have_labels_);
    return daemon_.windows.empty() ? absl::OkStatus() : daemon_.DeliverWindow();
  }

  absl::Status Label(const std::vector<std::string>& flow_ids, double wrong_share) {
    std::vector<std::pair<std::string, v1::Label>> answers;
    for (const std::string& flow_id : flow_ids) {
      const bool attack = (daemon_.truth[flow_id] == v1::LABEL_ATTACK) != Chance(wrong_share);
      answers.emplace_back(flow_id, Chance(0.05) ? v1::LABEL_UNSURE
                                    : attack     ? v1::LABEL_ATTACK
                                                 : v1::LABEL_BENIGN);
      labelled_.push_back(flow_id);
    }
    return daemon_.Submit(answers);
  }

  absl::Status Answer() {
    const double share = Chance(0.7) ? 1 : 0.6;
    std::vector<std::string> flow_ids;
    for (const OpenRequest& open : daemon_.Pending()) {
      if (Chance(share)) flow_ids.push_back(open.request.flow_id());
    }
    return Label(flow_ids, 0.03);
  }

  absl::Status Volunteer() {
    const std::vector<std::string>& all = daemon_.flow_ids;
    std::vector<std::string> flow_ids(8);
    for (std::string& id : flow_ids)
      id = all[all.size() - 1 - random_.Below(std::min<size_t>(all.size(), 64))];
    return Label(flow_ids, 0.03);
  }

  absl::Status Correct() { return Label({AnyOf(labelled_), AnyOf(labelled_)}, 1); }

  absl::Status Retract() {
    v1::RetractLabelsRequest request;
    request.add_flow_ids(AnyOf(labelled_));
    return daemon_.Relabel(
        [&](Tables& t) { return RetractFlowLabels(request, t, daemon_.now).status(); });
  }

  absl::Status ToggleRule() {
    return daemon_.Relabel([&](Tables& tables) {
      for (const v1::LabelRule& rule : tables.rules.InForce())
        return RetractRule(rule.id(), "analyst", tables, daemon_.now).status();
      v1::LabelRule rule;
      rule.set_label(v1::LABEL_ATTACK);
      rule.add_dest_ports("666");
      return CreateRule(rule, MatchRule(rule, tables).value(), tables, daemon_.now).status();
    });
  }

  // Of any job, so that results come late and out of order.
  absl::Status EndTraining() {
    std::swap(daemon_.jobs[random_.Below(daemon_.jobs.size())], daemon_.jobs.back());
    const std::shared_ptr<const TrainingJob> job = std::move(daemon_.jobs.back());
    daemon_.jobs.pop_back();
    TrainingEnded ended{job->proposal_id, absl::AbortedError("the worker failed")};
    if (Chance(0.93)) ended.challenger = TrainChallenger(*job);
    if (ended.challenger.ok()) {
      const absl::Status unseen = Invariants::CheckHoldout(*job, *ended.challenger);
      if (!unseen.ok()) return absl::InternalError(unseen.message());
    }
    return daemon_.Dispatch(results_.emplace_back(std::move(ended)));
  }

  absl::Status RepeatResult() { return daemon_.Dispatch(AnyOf(results_)); }

  absl::Status TickSoon() { return daemon_.Dispatch(Tick{Chance(0.6)}); }

  absl::Status TickLate() {
    daemon_.now += Chance(0.5) ? daemon_.options.label_deadline : daemon_.options.training_deadline;
    return TickSoon();
  }

  absl::Status Restart() {
    daemon_.Restart();
    return absl::OkStatus();
  }

  absl::Status Reconfigure() {
    Configure(Chance(0.3) ? daemon_.options.policy : AnyOf(NamesOf(Policies())));
    return Restart();
  }

  VersionedModel AnyStoredModel() {
    return daemon_.Load(static_cast<int64_t>(random_.Below(daemon_.state().last_version() + 1)));
  }

  absl::Status OrderRetraining() { return daemon_.Dispatch(Retrain{actor_}); }

  // It may be one that was exported from this very daemon.
  absl::Status ImportModel() {
    const VersionedModel stored = AnyStoredModel();
    return daemon_.Dispatch(
        Import{actor_, stored && Chance(0.5) ? stored.model : ModelOf(Regime::kNew)});
  }

  absl::Status PromoteModel() { return daemon_.Dispatch(Promote{actor_, AnyStoredModel()}); }
  absl::Status RejectProposal() { return daemon_.Dispatch(Reject{actor_}); }

  absl::Status RollBack() {
    return daemon_.Dispatch(
        Rollback{actor_, daemon_.Load(daemon_.controller().rollback_version())});
  }

  absl::Status ToggleFreeze() {
    return daemon_.Dispatch(Freeze{actor_, !daemon_.state().frozen()});
  }

  // Always forced. The daemon is stopped for it.
  absl::Status SwitchFeatures() {
    const v1::FeatureSchema* from = daemon_.controller().schema();
    const v1::FeatureSchema to =
        from != nullptr && from->numbers_size() == 3 ? NarrowSchema() : TestSchema();
    ASSIGN_OR_RETURN(const FeatureChange change, daemon_.Read([&](const Tables& tables) {
      return PlanFeatureChange(daemon_.options, daemon_.controller(), to, nullptr, tables);
    }));
    RETURN_IF_ERROR(CommitFeatureChange(change, actor_, daemon_.runtime(), daemon_.now).status());
    return Restart();
  }

  Random random_;
  SimulatedDaemon daemon_;
  Invariants invariants_;
  v1::Actor actor_;
  Regime regime_ = Regime::kNew;
  bool flows_have_labels_ = false;
  std::vector<std::string> labelled_;
  std::vector<TrainingEnded> results_;
  std::string story_;
};

class SimulationTest : public testing::TestWithParam<std::string> {};

TEST_P(SimulationTest, InvariantsHoldInAnyOrderOfEvents) {
  const int first = FromEnvironment("DRIFTGATE_SIMULATION_FIRST_SEED", 1);
  const int seeds = FromEnvironment("DRIFTGATE_SIMULATION_SEEDS", 25);
  std::map<std::string, int> reached;
  for (int seed = first; seed < first + seeds; ++seed) {
    Simulation simulation(GetParam(), seed);
    const absl::Status status = simulation.Run();
    ASSERT_TRUE(status.ok()) << "seed " << seed << ": " << MessageOf(status) << "\n"
                             << simulation.story();
    for (const v1::Proposal& proposal : simulation.proposals()) {
      ++reached[EnumName(proposal.state())];
      if (proposal.probe_labels().answered() > 0) ++reached["probed"];
      if (proposal.probation().labels().answered() > 0) ++reached["tried_on_probation"];
      if (proposal.trigger() == v1::TRIGGER_FEATURES) ++reached["changed_features"];
    }
  }
  for (const auto& [what, count] : reached) RecordProperty(what, count);
  // Orders that get nowhere would prove nothing.
  if (seeds < 25) return;
  for (const char* end : {"committed", "rejected", "expired"}) EXPECT_GT(reached[end], 0) << end;
}

INSTANTIATE_TEST_SUITE_P(Policies, SimulationTest, testing::ValuesIn(NamesOf(Policies())),
                         [](const auto& policy) {
                           return absl::StrReplaceAll(policy.param, {{"-", "_"}});
                         });

}  // namespace
}  // namespace driftgate
