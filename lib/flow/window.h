// Reading a window: the counts and samples of flows that a sensor hands to the coordinator.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "driftgate/internal/window.pb.h"
#include "driftgate/v1/label.pb.h"
#include "lib/base/time.h"

namespace driftgate {

// A flow is named by the sensor's run and its number in that run.
struct FlowId {
  static std::optional<FlowId> Parse(std::string_view text);
  std::string ToString() const;

  std::string_view run;
  int64_t number;
};

// Empty if the window has none of that kind.
const internal::Sample& SampleOf(const internal::Window& window, internal::SampleKind kind);

// Each flow of the window's samples, once.
std::vector<const v1::ScoredFlow*> SampledFlows(const internal::Window& window);

// Nothing if the flow lacks a part of its tuple.
std::optional<std::string> CommunityIdOf(const v1::Flow& flow);
// The flow's start and end, widened by a minute: other tools stamp a flow a little differently.
std::pair<Time, Time> TimesAround(const v1::Flow& flow);

// With its Community ID, and without any label that came with it.
v1::FlowEntry ToEntry(v1::ScoredFlow scored);

// The flow's features and time, with weight 1 and no label.
internal::EvidenceRow ToEvidence(const v1::ScoredFlow& scored);

}  // namespace driftgate
