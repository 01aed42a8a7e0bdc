#include "lib/runtime/runtime.h"

#include "lib/fleet/arrivals.h"
#include "lib/labels/bulk_labels.h"
#include "lib/runtime/look_back.h"
#include "lib/runtime/pruning.h"

namespace driftgate {
namespace {

// The controller reviews at most this many new labels at a time: after a large import, the latest.
constexpr int kLabelsReviewed = 4096;

// Carries out one command at a time.
struct Executor {
  Tables& tables;
  EvidenceSource& source;
  Time now;
  std::deque<Event>& events;
  Effects& effects;

  void operator()(const Acquire& request) const {
    events.emplace_back(source.Answer(request, tables, now));
  }
  void operator()(const SampleTraffic& request) const {
    events.emplace_back(TrafficSampled{request.proposal_id, source.Answer(request, tables)});
  }
  void operator()(const ReviewLabels& request) const {
    source.Ask(request, tables, now);
    LabelsReviewed reviewed{request.incumbent.version, request.after_label,
                            tables.labels.After(request.after_label, kLabelsReviewed),
                            tables.labels.LastSequence()};
    reviewed.any_but_probes =
        std::ranges::any_of(reviewed.rows, [&](const internal::EvidenceRow& row) {
          return row.label() == v1::LABEL_UNSPECIFIED ||
                 !tables.requests.IsInProbe(0, row.flow_id());
        });
    events.emplace_back(std::move(reviewed));
  }
  void operator()(const LookBack& request) const {
    events.emplace_back(FindContested(request, tables));
  }
  void operator()(const SaveContested& command) const {
    tables.requests.AddContested(command.key.proposal_id, command.challenger_only, command.window,
                                 command.sample);
  }
  void operator()(const Withdraw& command) const {
    tables.requests.Withdraw(command.proposal_id, command.round);
  }
  void operator()(const Train& command) const { effects.jobs.push_back(command.job); }
  void operator()(const Deploy& command) const { effects.deployment = command.deployment; }
  void operator()(const SaveWindow& command) const {
    tables.windows.Add(command.summary, *command.window, now);
    ApplyRules(*command.window, tables, now);
  }
  void operator()(const SaveModel& command) const {
    tables.registry.AddModel(command.model, command.proposal_id, now);
    tables.labels.NoteTraining(command.model);
  }
  void operator()(const SaveProposal& command) const {
    tables.registry.PutProposal(command.proposal);
  }
  void operator()(const SaveBaseline& command) const {
    tables.registry.PutBaseline(command.baseline.get());
  }
  void operator()(const MarkRolledBack& command) const {
    std::optional<v1::Proposal> proposal = tables.registry.CommitOf(command.version);
    if (!proposal) return;
    proposal->set_state(v1::PROPOSAL_STATE_ROLLED_BACK);
    proposal->set_rollback_window(tables.windows.LastNumber());
    tables.registry.PutProposal(*proposal);
  }
  void operator()(const Announce& command) const {
    tables.events.Append(effects.events.emplace_back(command.event));
  }
};

absl::StatusOr<ControllerSnapshot> LoadSnapshot(const Registry& registry) {
  ControllerSnapshot snapshot{.state = registry.State()};
  const auto load = [&](int64_t version, ModelPtr& model) -> absl::Status {
    if (version == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const VersionedModel loaded, registry.LoadModel(version));
    model = loaded.model;
    return absl::OkStatus();
  };
  const internal::ControllerState& state = snapshot.state;
  RETURN_IF_ERROR(load(state.deployment().incumbent_version(), snapshot.incumbent));
  RETURN_IF_ERROR(load(state.open_proposal().challenger_version(), snapshot.challenger));
  RETURN_IF_ERROR(load(state.on_probation().incumbent_version(), snapshot.replaced));
  if (auto baseline = registry.Baseline(); baseline && snapshot.incumbent) {
    RETURN_IF_ERROR(
        At("the stored baseline", ValidateBaseline(*baseline, snapshot.incumbent->schema())));
    snapshot.baseline = std::make_shared<const internal::Baseline>(*std::move(baseline));
  }
  return snapshot;
}

}  // namespace

absl::StatusOr<Runtime> Runtime::Open(const ControllerOptions& options,
                                      const RetentionOptions& retention, Store& store,
                                      EvidenceSource& source) {
  ControllerSnapshot snapshot;
  RETURN_IF_ERROR(store.Read([&](const Tables& tables) -> absl::Status {
    ASSIGN_OR_RETURN(snapshot, LoadSnapshot(tables.registry));
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(Controller controller, Controller::Create(options, std::move(snapshot)));
  return Runtime(std::move(controller), retention, store, source);
}

absl::StatusOr<Effects> Runtime::Dispatch(Event event, Time now,
                                          const std::function<absl::Status(Tables&)>& first) {
  // Nobody is told that a window was stored, so it need not wait for the disk.
  const bool is_window = std::holds_alternative<WindowClosed>(event);
  return DispatchAll({std::move(event)}, now, first,
                     is_window ? Durability::kDeferred : Durability::kSynced);
}

absl::StatusOr<Effects> Runtime::DispatchAll(std::vector<Event> events, Time now,
                                             const std::function<absl::Status(Tables&)>& first,
                                             Durability durability) {
  const auto make = [&](Tables& tables) -> absl::StatusOr<std::vector<Event>> {
    if (first) RETURN_IF_ERROR(first(tables));
    return std::move(events);
  };
  return Run(make, now, durability);
}

absl::StatusOr<Effects> Runtime::Receive(internal::Window window, Time now) {
  const auto make = [&](Tables& tables) -> absl::StatusOr<std::vector<Event>> {
    ASSIGN_OR_RETURN(WindowClosed closed,
                     AdmitWindow(std::move(window), controller_, sensor_monitors_, tables.windows,
                                 tables.sensors, now));
    return std::vector<Event>{std::move(closed)};
  };
  return Run(make, now, Durability::kSynced);
}

absl::StatusOr<Effects> Runtime::Run(
    const std::function<absl::StatusOr<std::vector<Event>>(Tables&)>& make, Time now,
    Durability durability) {
  Controller next = controller_;
  Effects effects;
  const auto work = [&](Tables& tables) -> absl::Status {
    ASSIGN_OR_RETURN(std::vector<Event> given, make(tables));
    const bool prunes = std::ranges::any_of(given, [](const Event& event) {
      return std::holds_alternative<WindowClosed>(event) || std::holds_alternative<Tick>(event);
    });
    if (const Duration jump = tables.registry.TakeClockJump(); jump != Duration())
      given.insert(given.begin(), ClockJumped{jump});
    std::deque<Event> events;
    for (Event& event : given) {
      for (events.push_back(std::move(event)); !events.empty(); events.pop_front()) {
        ASSIGN_OR_RETURN(const Commands commands, next.Step(std::move(events.front()), now));
        for (const Command& command : commands)
          std::visit(Executor{tables, *source_, now, events, effects}, command);
      }
    }
    if (prunes) tables.windows.Prune(retention_, now);
    if (next.state().SerializeAsString() != controller_.state().SerializeAsString()) {
      tables.registry.PutState(next.state());
    }
    return absl::OkStatus();
  };
  const auto publish = [&] {
    if (observer_) observer_(next, effects);
  };
  RETURN_IF_ERROR(store_->Transact(work, durability, publish));
  controller_ = std::move(next);
  return effects;
}

absl::StatusOr<Effects> Runtime::Relabel(const std::function<absl::Status(Tables&)>& change,
                                         Time now) {
  return Dispatch(LabelsArrived{}, now, change);
}

absl::Status Runtime::Prune(Time now) {
  const auto prune = [&](Tables& tables) {
    PruneThoroughly(retention_, controller_.state(), tables, now);
    sensor_monitors_.Prune(tables.sensors);
    return absl::OkStatus();
  };
  return store_->Transact(prune, Durability::kDeferred);
}

}  // namespace driftgate
