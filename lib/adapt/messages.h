// All that passes between the controller and the world.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "driftgate/internal/state.pb.h"
#include "driftgate/v1/label.pb.h"
#include "driftgate/v1/status.pb.h"
#include "lib/adapt/audit.h"
#include "lib/adapt/training.h"
#include "lib/model/deployment.h"

namespace driftgate {

// Names one sequence of labelled draws.
struct EvidenceKey {
  // 0 for health labels that belong to no proposal.
  int64_t proposal_id = 0;
  v1::Purpose purpose = v1::PURPOSE_UNSPECIFIED;
  int64_t round = 0;

  auto operator<=>(const EvidenceKey&) const = default;
};

// ---- Commands: what the controller wants done, in order.

// Draw uniformly until the sequence has `count` flows, ask for their labels, and answer with
// EvidenceArrived. The controller repeats it for as long as it waits, so a source has nothing to
// remember but its draws, and a restart loses nothing.
struct Acquire {
  EvidenceKey key;
  int count = 0;
  // New draws come from this window onward, and stand for the traffic as of that one.
  int64_t first_window = 0;
  int64_t as_of_window = 0;
  // For training: if not 0, answer with up to this many of the latest labels, whatever they were
  // asked for.
  int any_recent = 0;
  // Unanswered requests among the first `lapsed` count as unsure.
  int lapsed = 0;
  // For a contested probe, whose flows come from SaveContested instead: the side of each.
  std::optional<std::vector<bool>> picks;
  // Whether it may take only the part of the label budget that is kept for probes.
  bool can_wait = false;
  // Flows with these features are passed over. May be null.
  std::shared_ptr<const VectorSet> excluded;
};

// Keep the standing queue of requests filled, and answer with LabelsReviewed.
struct ReviewLabels {
  VersionedModel incumbent;
  // Whether to look for flows to ask about.
  bool may_ask;
  // The first window that the incumbent served.
  int64_t first_window;
  // The sequence number of the last label that is already counted.
  int64_t after_label;
};

// Flows for a contested probe to draw on.
struct SaveContested {
  EvidenceKey key;
  int64_t window;
  bool challenger_only;
  // In random order.
  internal::Sample sample;
};

// Score the latest retained windows up to this one with both models, and answer with LookedBack.
struct LookBack {
  int64_t last_window;
  VersionedModel incumbent;
  VersionedModel challenger;
};

// The open requests of this proposal are no longer needed.
struct Withdraw {
  int64_t proposal_id;
  // If set, only those of this round.
  std::optional<int64_t> round;
};

// Draw unlabelled flows for a baseline, and answer with TrafficSampled.
struct SampleTraffic {
  // 0 if it is to renew the incumbent's baseline.
  int64_t proposal_id;
  int reference_flows;
  int64_t first_window;
  int64_t as_of_window;
  // If set, the windows that ended after this are used instead.
  std::optional<Time> since;
};

// Run TrainChallenger, and answer with TrainingEnded.
struct Train {
  std::shared_ptr<const TrainingJob> job;
};

struct SaveWindow {
  v1::WindowSummary summary;
  std::shared_ptr<const internal::Window> window;
};

struct SaveModel {
  VersionedModel model;
  int64_t proposal_id;
};

struct SaveProposal {
  v1::Proposal proposal;
};

// The proposal that committed this model is undone.
struct MarkRolledBack {
  int64_t version;
};

struct SaveBaseline {
  // Null if the one in the incumbent's bundle is in force.
  std::shared_ptr<const internal::Baseline> baseline;
};

// Hand the models to the sensors, once everything else in the step is on disk.
struct Deploy {
  Deployment deployment;
};

struct Announce {
  v1::Event event;
};

using Command = std::variant<Acquire, ReviewLabels, SaveContested, LookBack, Withdraw,
                             SampleTraffic, Train, SaveWindow, SaveModel, SaveProposal,
                             MarkRolledBack, SaveBaseline, Deploy, Announce>;
using Commands = std::vector<Command>;

// ---- Events: what has happened.

// The first event after the controller is made or restored.
struct Started {};

// Time has passed.
struct Tick {
  // Whether flows have stopped coming.
  bool idle = false;
};

// What a fleet's window showed against its own sensor's reference.
struct SensorDrift {
  std::optional<v1::DriftReading> reading;
  // That sensor's run of alarms, with this reading counted.
  internal::TriggerState run;
  // How many sensors are giving windows. What is counted in windows lasts so many times longer.
  int sensors = 1;
};

struct WindowClosed {
  std::shared_ptr<const internal::Window> window;
  // If absent, the controller judges the window against its own baseline.
  std::optional<SensorDrift> drift;
};

// The wall clock was set by this much, or the machine was off for so long. That is no time in which
// anybody could answer, so each deadline moves with it.
struct ClockJumped {
  Duration by;

  void Move(google::protobuf::Timestamp& deadline) const {
    deadline = ToProto(FromProto(deadline) + by);
  }
};

struct LabelsArrived {};

struct EvidenceArrived {
  EvidenceKey key;
  int requested = 0;
  int answered = 0;
  // Labelled flows in the order drawn, up to the first that is unanswered. For training: none until
  // `count` are answered, and then all that may be trained on, oldest first.
  Evidence rows;
  // For training: whether any of those were not drawn, but volunteered.
  bool volunteered = false;
  // A large window keeps only a sample of its flows. Set if one of those ran out while this request
  // was answered: from this position in the sequence on, the draws favour the other windows.
  std::optional<int> skewed_from;
};

struct LabelsReviewed {
  // As the ReviewLabels gave them.
  int64_t incumbent_version;
  int64_t after_label;
  // The flows that were labelled, or had their labels retracted, after that one and up to the last.
  Evidence rows;
  int64_t last_label;
  // Whether any of them was not asked about by a probe.
  bool any_but_probes = false;
};

struct LookedBack {
  // By number. They hold only contested samples, of flows that have no label.
  std::map<int64_t, internal::Window> windows;
};

struct TrafficSampled {
  int64_t proposal_id;
  TrafficSample traffic;
};

struct TrainingEnded {
  int64_t proposal_id;
  absl::StatusOr<Challenger> challenger;
};

// "ana froze adaptation (an incident)".
std::string DescribeAction(const v1::Actor& actor, const std::string& did);

struct Retrain {
  v1::Actor actor;
};

struct Import {
  v1::Actor actor;
  ModelPtr model;
};

struct Promote {
  v1::Actor actor;
  // Empty for the challenger of the open proposal.
  VersionedModel model;
};

struct Reject {
  v1::Actor actor;
  // 0 for whichever is open.
  int64_t proposal_id = 0;
};

struct Rollback {
  v1::Actor actor;
  // The controller's rollback_version(), loaded; empty if that is 0.
  VersionedModel model;
};

struct Freeze {
  v1::Actor actor;
  bool frozen;
};

// Serves a model of other features. All that the store holds must take them in the same step, and
// no sensor may be running.
struct ChangeFeatures {
  v1::Actor actor;
  ModelPtr model;
  // The gate's. Unless it is to commit, the actor overrules it.
  v1::Decision decision;
  // The sequence number of the last label that the model's training had.
  int64_t last_label;
};

using Event = std::variant<Started, Tick, ClockJumped, WindowClosed, LabelsArrived, EvidenceArrived,
                           LabelsReviewed, LookedBack, TrafficSampled, TrainingEnded, Retrain,
                           Import, Promote, Reject, Rollback, Freeze, ChangeFeatures>;

}  // namespace driftgate
