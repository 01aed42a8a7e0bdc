#include "lib/features/feature_change.h"

#include <algorithm>
#include <array>
#include <limits>

#include "lib/base/text.h"
#include "lib/gate/point.h"
#include "lib/runtime/analyst_evidence.h"

namespace driftgate {
namespace {

// The gate does not judge on fewer flows of a class.
constexpr int kFewestHeldOut = 8;
constexpr size_t kFewestTrafficFlows = 32;

// One labelled flow, as the incumbent and as the challenger sees it.
struct HeldOut {
  Evidence before;
  Evidence after;
};

// A flow may be both a first model's row, which has no id, and a kept one.
uint64_t IdentityOf(const internal::EvidenceRow& row) {
  return VectorHash(row) ^ DeriveSeed(FromProto(row.time()).time_since_epoch().count(), "time");
}

bool HasBothClasses(const Evidence& rows) {
  return std::ranges::any_of(rows, IsAttack) && !std::ranges::all_of(rows, IsAttack);
}

class ChangePlanner {
 public:
  ChangePlanner(const ControllerOptions& options, const Controller& controller,
                const v1::FeatureSchema& to, const Tables& tables)
      : options_(options),
        state_(controller.state()),
        incumbent_(controller.incumbent().model),
        to_(to),
        tables_(tables),
        rows_(incumbent_->schema(), to),
        random_(options.seed, "features", state_.last_proposal_id()) {}

  absl::StatusOr<FeatureChange> Plan(const FeatureInput& input) && {
    RETURN_IF_ERROR(ConvertFlows(input));
    change_.last_label = tables_.labels.LastSequence();
    ASSIGN_OR_RETURN(const Policy* policy, FindPolicy(options_.policy));
    TrainingSet set = Gather(*policy);
    const TrainingJob job{.schema = to_,
                          .incumbent = incumbent_,
                          .traffic = Traffic(set.training),
                          .policy = policy,
                          .options = options_.training,
                          .seed = DeriveSeed(options_.seed, "features", state_.last_version())};
    const bool supervised = HasBothClasses(set.training);
    if (job.traffic.empty() || (!supervised && !incumbent_->is_novelty_baseline())) {
      return FailedPrecondition(
          "too little can be given the features of {} to train on: {} benign and {} attack flows; "
          "name captures or logs that hold the labelled flows",
          DescribeSchema(to_), std::ranges::count_if(set.training, std::not_fn(IsAttack)),
          std::ranges::count_if(set.training, IsAttack));
    }
    if (supervised) {
      ASSIGN_OR_RETURN(change_.challenger, TrainOnNewFeatures(job, std::move(set)));
      change_.decision = Judge();
    } else {
      ASSIGN_OR_RETURN(
          change_.challenger,
          TrainNoveltyBaseline(to_, job.traffic, job.options.novelty_alert_share, job.seed));
      change_.decision = MakeDecision(v1::RULING_COMMIT, "a novelty baseline needs no gate");
    }
    return std::move(change_);
  }

 private:
  absl::Status ConvertFlows(const FeatureInput& input) {
    std::vector<KeptFlow> kept = tables_.labels.AllKept();
    for (const internal::EvidenceRow& row : incumbent_->bundle().training()) rows_.Expect(row);
    for (const internal::EvidenceRow& row : incumbent_->bundle().validation()) rows_.Expect(row);
    FlowConverter flows(incumbent_->schema(), to_, std::move(kept));
    if (input) {
      Reservoir reservoir(options_.monitor.reference_flows + TrafficSample::kCalibrationFlows);
      RETURN_IF_ERROR(input([&](const FlowBatch& batch) {
        flows.Offer(batch);
        for (size_t i = 0; i < batch.size(); ++i) {
          internal::EvidenceRow row = ToEvidence(batch, i);
          rows_.Offer(row);
          if (const std::optional<size_t> slot = reservoir.Offer(random_)) {
            input_sample_.resize(reservoir.size());
            input_sample_[*slot] = std::move(row);
          }
        }
      }));
    }
    OfferFormerRows();
    change_.flows = std::move(flows).Finish();
    for (const auto& [flow, origin] : change_.flows)
      by_id_[flow.scored.verdict().flow_id()] = &flow;
    return absl::OkStatus();
  }

  // When returning to an earlier feature set, the last model that had it supplies its rows, if that
  // model is still stored.
  void OfferFormerRows() {
    for (const v1::Proposal& proposal : tables_.registry.ListProposals(
             std::numeric_limits<int64_t>::max(), std::numeric_limits<int>::max())) {
      if (proposal.trigger() != v1::TRIGGER_FEATURES) continue;
      const auto former = tables_.registry.LoadModel(proposal.incumbent_version());
      if (!former.ok() || !RequireSameFeatures(former->model->schema(), to_).ok()) continue;
      for (const internal::EvidenceRow& row : former->model->bundle().training()) rows_.Offer(row);
      for (const internal::EvidenceRow& row : former->model->bundle().validation())
        rows_.Offer(row);
      return;
    }
  }

  std::optional<internal::EvidenceRow> Convert(internal::EvidenceRow row) const {
    const auto kept = by_id_.find(row.flow_id());
    if (kept == by_id_.end()) return rows_.Convert(std::move(row));
    if (!kept->second->has_features()) return std::nullopt;
    const internal::EvidenceRow converted = ToEvidence(kept->second->scored);
    *row.mutable_numbers() = converted.numbers();
    *row.mutable_categories() = converted.categories();
    return row;
  }

  // The incumbent's row under its present label, unless that is retracted or unsure.
  std::optional<internal::EvidenceRow> StillLabelled(internal::EvidenceRow row) const {
    if (const auto kept = by_id_.find(row.flow_id()); kept != by_id_.end())
      row.set_label(kept->second->label);
    return IsKnown(row.label()) ? std::optional(std::move(row)) : std::nullopt;
  }

  // The challenger trains as any other would, but for the flows that are held out for the gate: the
  // incumbent's validation rows, and half of the labelled flows that it did not train on.
  TrainingSet Gather(const Policy& policy) {
    const internal::ModelBundle& bundle = incumbent_->bundle();
    internal::ModelBundle converted;
    *converted.mutable_manifest() = bundle.manifest();
    // No flow is held out twice, or after it was trained on.
    VectorSet used;
    absl::flat_hash_set<std::string> used_ids;
    for (const internal::EvidenceRow& row : bundle.training()) {
      used.insert(IdentityOf(row));
      used_ids.insert(row.flow_id());
      if (auto after = Convert(row)) *converted.add_training() = *std::move(after);
    }
    change_.rows = bundle.training_size();
    change_.rows_converted = converted.training_size();

    VectorSet held;
    const auto hold_out = [&](const internal::EvidenceRow& before, internal::EvidenceRow after) {
      held.insert(IdentityOf(before));
      held_out_.before.push_back(before);
      held_out_.after.push_back(std::move(after));
    };
    for (const internal::EvidenceRow& row : bundle.validation()) {
      const std::optional<internal::EvidenceRow> before = StillLabelled(row);
      const std::optional<internal::EvidenceRow> after = before ? Convert(*before) : std::nullopt;
      if (before && after && used.insert(IdentityOf(row)).second) hold_out(*before, *after);
    }

    // The newest labels say most about the traffic of today.
    Evidence latest = tables_.labels.Latest(options_.training.per_class, /*also_featureless=*/true);
    std::ranges::reverse(latest);
    std::vector<std::pair<uint64_t, internal::EvidenceRow>> others;
    std::array<size_t, 2> unseen{};
    for (const internal::EvidenceRow& row : latest) {
      std::optional<internal::EvidenceRow> after = Convert(row);
      if (!after) continue;
      const bool can_judge = IsKnown(row.label()) && row.rule_id() == 0 &&
                             row.numbers_size() + row.categories_size() > 0 &&
                             !used_ids.contains(row.flow_id()) &&
                             used.insert(IdentityOf(row)).second;
      const size_t place = can_judge ? ++unseen[IsAttack(row) ? 1 : 0] : 0;
      if (place % 2 == 1 && place < 2 * EvidenceCollector::kValidationPerClass) {
        hold_out(row, *std::move(after));
      } else {
        others.emplace_back(IdentityOf(row), *std::move(after));
      }
    }
    Evidence labels;
    std::ranges::reverse(others);
    for (auto& [identity, row] : others) {
      if (!held.contains(identity)) labels.push_back(std::move(row));
    }

    TrainingSet set =
        BuildTrainingSet(labels, converted,
                         {.chosen = policy.training.chooses_labels,
                          .per_class = static_cast<size_t>(options_.training.per_class),
                          .max_weight = static_cast<uint32_t>(options_.training.max_weight)},
                         options_.seed);
    set.validation = held_out_.after;
    return set;
  }

  // For the monitor: the retained windows, else the input, else the labelled flows.
  TrafficSample Traffic(const Evidence& training) {
    const int reference_flows = options_.monitor.reference_flows;
    const TrafficSample retained =
        DrawTraffic({.reference_flows = reference_flows,
                     .as_of_window = state_.windows(),
                     .since = FromProto(state_.traffic_end()) - options_.baseline_span},
                    tables_.windows, options_.seed);
    Evidence rows;
    for (const Evidence* part : {&retained.reference, &retained.calibration}) {
      for (const internal::EvidenceRow& row : *part) {
        if (auto after = rows_.Convert(row)) rows.push_back(*std::move(after));
      }
    }
    // If only some retained flows could be converted, they are not a uniform sample.
    if (retained.empty() || rows.size() < retained.reference.size() + retained.calibration.size())
      rows = input_sample_.size() < kFewestTrafficFlows ? training : input_sample_;
    if (rows.size() < kFewestTrafficFlows) return {};
    random_.Shuffle(rows);
    return TrafficSample::Split(std::move(rows), reference_flows);
  }

  v1::Decision Judge() const {
    const Model& challenger = *change_.challenger;
    const std::vector<double> before = ScoreEvidence(*incumbent_, held_out_.before);
    const std::vector<double> after = ScoreEvidence(challenger, held_out_.after);
    std::vector<ProbeOutcome> outcomes;
    for (size_t i = 0; i < before.size(); ++i) {
      const bool attack = IsAttack(held_out_.after[i]);
      outcomes.push_back({.attack = attack,
                          .incumbent_right = incumbent_->Alerts(before[i]) == attack,
                          .challenger_right = challenger.Alerts(after[i]) == attack});
    }
    v1::Decision decision;
    Tally(outcomes, decision);
    if (std::min(decision.benign(), decision.attack()) < kFewestHeldOut) {
      decision.set_ruling(v1::RULING_REFER);
      decision.set_reason(fmt::format(
          "the gate needs {} labelled flows of each class that have both feature sets and that "
          "neither model trained on, but there are {} benign and {} attack",
          kFewestHeldOut, decision.benign(), decision.attack()));
      return decision;
    }
    // The held-out flows were all convertible, so they cannot show the loss of those that were not.
    const v1::Manifest& had = incumbent_->bundle().manifest();
    const v1::Manifest& has = challenger.bundle().manifest();
    if (2 * has.benign().rows() < had.benign().rows() ||
        2 * has.attack().rows() < had.attack().rows()) {
      decision.set_ruling(v1::RULING_REJECT);
      decision.set_reason(fmt::format(
          "the challenger lost over half of a class: it has {} benign and {} attack rows against "
          "the incumbent's {} and {}",
          has.benign().rows(), has.attack().rows(), had.benign().rows(), had.attack().rows()));
      return decision;
    }
    return DecidePoint({.outcomes = outcomes, .margin = options_.gate.margin});
  }

  const ControllerOptions& options_;
  const internal::ControllerState& state_;
  const ModelPtr incumbent_;
  const v1::FeatureSchema& to_;
  const Tables& tables_;
  RowConverter rows_;
  Random random_;

  FeatureChange change_;
  absl::flat_hash_map<std::string, const KeptFlow*> by_id_;
  Evidence input_sample_;
  HeldOut held_out_;
};

}  // namespace

int64_t FeatureChange::Labelled(FeatureOrigin origin) const {
  return std::ranges::count_if(flows, [&](const FlowConverter::Converted& converted) {
    return converted.origin == origin && converted.flow.label != v1::LABEL_UNSPECIFIED;
  });
}

absl::StatusOr<FeatureChange> PlanFeatureChange(const ControllerOptions& options,
                                                const Controller& controller,
                                                const v1::FeatureSchema& to,
                                                const FeatureInput& input, const Tables& tables) {
  if (!controller.incumbent()) {
    return FailedPrecondition(
        "there is no model yet to compare with; let the daemon learn one, or start it on an empty "
        "state directory");
  }
  const v1::FeatureSchema& from = *controller.schema();
  const bool is_same = MatchFeatures(from, to).ok();
  // With an input, the same features may still be found for flows that have none.
  if (is_same && !input)
    return FailedPrecondition("the features are {} already", DescribeSchema(to));
  v1::FeatureSchema schema = to;
  if (!input && from.has_meter() && to.feature_set() != kTableFeatures)
    *schema.mutable_meter() = from.meter();
  return ChangePlanner(options, controller, schema, tables).Plan(input);
}

absl::StatusOr<Effects> CommitFeatureChange(const FeatureChange& change, const v1::Actor& actor,
                                            Runtime& runtime, Time now) {
  const auto convert = [&](Tables& tables) {
    for (const auto& converted : change.flows) tables.labels.Rewrite(converted.flow);
    // Their flows have the old features, and could still be labelled.
    tables.windows.DropAll();
    tables.alerts.DropAll();
    tables.sensors.DropReferences();
    return absl::OkStatus();
  };
  return runtime.Dispatch(
      ChangeFeatures{actor, change.challenger, change.decision, change.last_label}, now, convert);
}

}  // namespace driftgate
