#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "driftgate/internal/bundle.pb.h"
#include "driftgate/internal/window.pb.h"
#include "lib/drift/monitor.h"
#include "lib/model/evidence_rows.h"
#include "lib/model/preprocessing.h"

namespace driftgate {

struct MonitorOptions {
  std::string name = "ks";
  // The most flows of a window that are compared.
  int sample_flows = 256;
  int reference_flows = 512;
  // The threshold is this quantile of the scores of so many windows of undrifted traffic.
  double quantile = 0.95;
  int calibration_windows = 100;
  // So many alarms in a row trigger a proposal.
  int alarms = 3;
  int cooldown_windows = 10;
  // For the monitors that watch errors.
  int labels_per_window = 8;
  // For the `random` monitor.
  double random_rate = 0.05;
};

// Unlabelled flows that stand for normal traffic. Both parts are drawn at random from the whole of
// it: consecutive windows would absorb whatever drift is under way.
struct TrafficSample {
  static constexpr int kCalibrationFlows = 4096;

  // Gives the reference its share of a shuffled sample: at most half.
  static TrafficSample Split(Evidence shuffled, size_t reference_flows);

  bool empty() const { return reference.empty() || calibration.empty(); }

  Evidence reference;
  // Read as calibration windows in order, and resampled when it runs out.
  Evidence calibration;
};

// `traffic` is not empty.
internal::Baseline MakeBaseline(const internal::Preprocessing& projection,
                                const TrafficSample& traffic);

// A window monitor calibrated on a baseline. Immutable and thread-safe.
class DriftDetector {
 public:
  // Fewer flows than this are not judged.
  static constexpr size_t kFewestFlows = 16;

  // `kind` compares windows.
  DriftDetector(const internal::Baseline& baseline, const MonitorKind& kind, MonitorOptions options,
                uint64_t seed);

  // `window` holds at most `sample_flows`; a smaller one gets a threshold for its own size.
  std::optional<v1::DriftReading> Judge(const FeatureRows& window) const;

  double threshold() const { return threshold_; }
  // Whether no score can be above the threshold.
  bool saturated() const { return threshold_ >= monitor_->ceiling() * (1 - 1e-9); }

 private:
  double Calibrate(size_t flows) const;

  MonitorOptions options_;
  uint64_t seed_;
  Projection projection_;
  std::unique_ptr<WindowMonitor> monitor_;
  Matrix calibration_;
  double threshold_;
};

}  // namespace driftgate
