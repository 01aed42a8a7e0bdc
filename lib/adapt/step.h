// What the parts of the controller share while it handles one event.
#pragma once

#include <optional>
#include <string>

#include "lib/adapt/messages.h"
#include "lib/adapt/traffic.h"

namespace driftgate {

struct StepContext {
  const ControllerOptions& options;
  const Policy& policy;
  const TrafficSeen& traffic;
  // Whether an operator has stopped triggers and commits.
  bool frozen;
  Time now;

  Commands commands;
  // Set by a part that has begun to wait for evidence. The step then ends by asking for all that is
  // awaited.
  bool requests_evidence = false;
  // Whether the step ends by looking for new labels, under a policy that chooses them.
  bool reviews_labels = false;

  void Emit(Command command) { commands.push_back(std::move(command)); }
  // Adds to the event log. The reference lasts until the next command.
  v1::Event& Log(v1::EventKind kind, std::string message);
  google::protobuf::Timestamp LabelDeadline() const {
    return ToProto(now + options.label_deadline);
  }
};

// Why a proposal is opened.
struct Cause {
  v1::Trigger trigger;
  // Labels are drawn from this window onward.
  int64_t first_window;
  std::string why;
  std::optional<v1::DriftReading> drift;
  std::optional<v1::Actor> actor;
};

// Copies the event's counts, and returns whether it brought a new answer.
bool NoteProgress(const EvidenceArrived& event, v1::LabelProgress& progress);

// "12 probe labels (20 of 32 are in)".
std::string MissingLabels(const v1::LabelProgress& progress, const std::string& kind);

}  // namespace driftgate
