// A first model and settings that are small enough for quick tests of the whole loop.
#pragma once

#include "lib/adapt/training.h"
#include "tests/support/flows.h"

namespace driftgate {

inline constexpr int kTestWindowFlows = 64;

inline ControllerOptions SmallOptions() {
  ControllerOptions options;
  options.policy = "point";
  options.training.learner.name = "svm";
  options.monitor.sample_flows = kTestWindowFlows;
  options.monitor.reference_flows = 128;
  options.monitor.calibration_windows = 20;
  options.training.per_class = 100;
  options.training.fresh_labels = 48;
  options.training.validation_labels = 16;
  return options;
}

inline ModelPtr TrainOn(Regime regime, uint64_t seed = 1, const std::string& learner = "svm") {
  Random random(seed, "first model");
  EvidenceCollector collector(100, 128, seed);
  collector.Add(MakeFlows(regime, 1000, random));
  return TrainFirstModel(TestSchema(), std::move(collector).Finish(), {learner}, seed).value();
}

// All of `batch`, as a sensor would hand it on.
inline std::shared_ptr<const internal::Window> WindowOf(const FlowBatch& batch, int64_t first_flow,
                                                        bool with_labels) {
  auto window = std::make_shared<internal::Window>();
  window->set_run("test");
  window->set_first_flow(first_flow);
  window->set_flows(static_cast<int64_t>(batch.size()));
  internal::Sample& sample = *window->add_samples();
  sample.set_kind(internal::SAMPLE_KIND_ALL);
  for (size_t row = 0; row < batch.size(); ++row) {
    v1::ScoredFlow& scored = *sample.add_flows();
    batch.ToProto(row, *scored.mutable_flow());
    if (!with_labels) scored.mutable_flow()->clear_label();
    scored.mutable_verdict()->set_flow_id(fmt::format("test-{}", first_flow + row));
  }
  return window;
}

}  // namespace driftgate
