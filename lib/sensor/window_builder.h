#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/internal/window.pb.h"
#include "lib/base/random.h"
#include "lib/flow/batch.h"
#include "lib/sensor/event_clock.h"
#include "lib/sensor/scoring.h"

namespace driftgate {

struct WindowOptions {
  // A window closes once it has so many flows and spans so much event time. Where flows carry no
  // time, the count alone closes it.
  int flows = 256;
  Duration span = std::chrono::seconds(60);
  // On a quiet link it closes at this age, however few flows it has.
  Duration max_age = std::chrono::hours(1);
  // The caps on its samples.
  int sample_flows = 2048;
  int sample_alerts = 64;
  int sample_contested = 64;
};

// Numbers scored flows and gathers them into windows, in memory that does not grow with the flow
// rate. Not thread-safe.
class WindowBuilder {
 public:
  WindowBuilder(const WindowBuilder&) = delete;
  WindowBuilder(WindowBuilder&&) = default;
  // `run` must differ from that of every other run whose windows reach the same store.
  WindowBuilder(const WindowOptions& options, v1::FeatureSchema schema, std::string run,
                uint64_t seed);

  // Returns the window that this flow closed, if it did. Each source, and each exporter of one, has
  // a clock of its own: a window spans as much time as has passed on any one of them.
  std::optional<internal::Window> Add(const FlowBatch& batch, size_t row, const BatchScores& scores,
                                      uint64_t source = 0);
  // Closes the window early. Nothing if it is empty.
  std::optional<internal::Window> Flush();
  // The open window, which must have a flow, with its schema, exact counts and a few of its
  // samples.
  internal::Window Peek() const;

  // The number that the next flow gets, from 1.
  int64_t next_flow() const { return first_flow_ + flows(); }
  // In the open window.
  int64_t flows() const { return static_cast<int64_t>(all_.reservoir.seen()); }
  // That of the last flow that had a time.
  const EventClock& clock() const { return watermarks_.at(last_watermark_).clock; }

 private:
  struct Sampler {
    Reservoir reservoir;
    FlowBatch flows;
    std::vector<std::pair<int64_t, Verdict>> verdicts;
  };
  // Of one incumbent and one shadow model.
  struct Contest {
    int64_t compared = 0;
    Sampler shadow_only;
    Sampler incumbent_only;
  };

  struct Watermark {
    EventClock clock;
    // The clock at its first flow in the open window.
    std::optional<Time> start;
    Duration elapsed_at_start{};

    Duration span() const { return start ? clock.elapsed() - elapsed_at_start : Duration(); }
  };

  Sampler MakeSampler(int cap) const { return {Reservoir(cap), FlowBatch(schema_)}; }
  Contest& ContestOf(int64_t incumbent_version, int64_t shadow_version);
  internal::Sample& AddSample(const Sampler& sampler, internal::SampleKind kind, size_t most,
                              internal::Window& window) const;
  void Observe(uint64_t origin, Time time);
  bool IsComplete() const;
  // With at most `most` flows in each sample.
  internal::Window Describe(size_t most) const;

  WindowOptions options_;
  v1::FeatureSchema schema_;
  std::string run_;
  Random random_;
  // Its own, so that a shadow model changes no other sample.
  Random contested_random_;
  int64_t first_flow_ = 1;
  std::map<uint64_t, Watermark> watermarks_{{0, {}}};
  uint64_t last_watermark_ = 0;

  // Of the open window.
  Sampler all_;
  Sampler alerts_;
  std::map<std::pair<int64_t, int64_t>, Contest> contests_;
  bool any_unscored_ = false;
  // The watermark that has moved furthest. Null until a flow has had a time.
  const Watermark* leader_ = nullptr;
};

}  // namespace driftgate
