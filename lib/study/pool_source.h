#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "lib/runtime/analyst_evidence.h"
#include "lib/study/roles.h"

namespace driftgate {

// The synthetic timeline that a study draws from its pools.
struct StreamOptions {
  int windows = 100;
  int window_flows = 128;
  // Window w, from 1, takes a share w / ramp_windows of each class from the current pool, up to
  // all. Without drift it takes none.
  bool drift = true;
  int ramp_windows = 80;
  // The share of attacks in what the monitor sees.
  double prevalence = 0.5;
  // Whether probes and health labels are at that share too, rather than balanced.
  bool natural_probes = false;
  // If not 0, the most labels that a run asks for about its own stream, released evenly. The
  // paper's balanced batches and random probes are not of the stream.
  int64_t label_budget = 0;
};

// One seed's timeline. Each purpose has its own generator for each window, so every arm sees the
// same flows whatever the others asked for.
struct Timeline {
  // Window 0 is before the stream.
  FlowDraw Draw(Role role, std::string_view purpose, int64_t window,
                double attack_share = 0.5) const;
  TrafficSample Traffic(int64_t window, const MonitorOptions& monitor) const;

  const Roles& roles;
  StreamOptions options;
  uint64_t seed;
};

// By v1::Purpose.
using LabelCounts = std::array<int64_t, v1::Purpose_ARRAYSIZE>;

// Answers every request at once, from the timeline. Contested flows can come only from the windows
// that the models scored, so those are left to `analyst`.
class PoolSource final : public EvidenceSource {
 public:
  // The last `validation_labels` of a training batch come from the probe role.
  PoolSource(const Timeline& timeline, MonitorOptions monitor, int validation_labels,
             AnalystEvidence& analyst)
      : timeline_(timeline),
        monitor_(std::move(monitor)),
        validation_labels_(validation_labels),
        analyst_(analyst) {}

  EvidenceArrived Answer(const Acquire& request, Tables& tables, Time now) override;
  TrafficSample Answer(const SampleTraffic& request, Tables& tables) override;
  void Ask(const ReviewLabels& request, Tables& tables, Time now) override {
    analyst_.Ask(request, tables, now);
  }

  // Those that it gave itself.
  const LabelCounts& labels() const { return labels_; }

 private:
  Evidence TrainingBatch(const Acquire& request) const;

  const Timeline& timeline_;
  MonitorOptions monitor_;
  int validation_labels_;
  AnalystEvidence& analyst_;
  LabelCounts labels_{};

  // The probe or health sequence that is being drawn.
  struct Sequence {
    EvidenceKey key;
    int64_t as_of_window = 0;
    std::optional<FlowDraw> draw;
    Evidence rows;
  };
  std::map<v1::Purpose, Sequence> sequences_;
};

}  // namespace driftgate
