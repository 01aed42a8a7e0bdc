#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/capture/bytes.h"
#include "lib/capture/options.h"
#include "lib/flow/feature_sets.h"
#include "lib/flow/live_source.h"
#include "lib/flow/source.h"

namespace driftgate {

class Lanes;
// What is still open at the end of a capture file.
struct OpenFlows;

// Whether a file that begins with `head` is pcap or pcapng.
bool LooksLikeCapture(std::string_view head);

// Nothing if `head` does not reach a first frame.
std::optional<Time> FirstFrameTime(std::string_view head);

// A warning, if the flows of a model with this schema were metered with other timeouts.
std::optional<std::string> OtherTimeoutsWarning(const v1::FeatureSchema& schema,
                                                const MeterOptions& options);

struct CaptureOptions {
  MeterOptions meter;
  // Whether batches also get the names in the packets, each before the flow that it names.
  bool sightings = false;
  // If not null, they read a file ahead, which must then never wait long. Neither flows and names
  // nor their order depend on it.
  Lanes* lanes = nullptr;
  // For a ring of files: where each finds the flows that the one before left open. They go on
  // unless the file begins before that one ended.
  std::shared_ptr<OpenFlows>* ring = nullptr;
  // Whether this file leaves its open flows in `ring`, for one that is sure to be read next.
  bool more_follow = false;
};

// Meters a capture file. A damaged one yields the flows before the damage, then an error. `report`
// must outlive the source and the ring.
absl::StatusOr<std::unique_ptr<FlowSource>> OpenCapture(ReadBytes read, const FeatureSet& features,
                                                        const CaptureOptions& options,
                                                        ReadReport& report);

// Meters a live interface. While it is gone, down or without a carrier, each poll fails as
// Unavailable. `report` must outlive the source.
absl::StatusOr<std::unique_ptr<LiveSource>> OpenInterface(const std::string& name,
                                                          const InterfaceOptions& interface,
                                                          const FeatureSet& features,
                                                          const CaptureOptions& options,
                                                          ReadReport& report);

}  // namespace driftgate
