#include "lib/drift/baseline.h"

#include <algorithm>
#include <iterator>

#include "lib/base/random.h"
#include "lib/base/statistics.h"
#include "lib/drift/profile.h"

namespace driftgate {
namespace {

// Baselines store floats. Windows are rounded alike, so that a flow that repeats ties with itself.
Matrix ProjectAsFloats(const Projection& projection, const FeatureRows& rows) {
  Matrix points = projection.Apply(rows);
  for (double& value : points.values()) value = static_cast<float>(CleanNumber(value));
  return points;
}

void StoreFloats(const Matrix& points, internal::FloatMatrix& stored) {
  stored.set_columns(points.columns());
  stored.mutable_values()->Add(points.values().begin(), points.values().end());
}

Matrix LoadFloats(const internal::FloatMatrix& stored) {
  Matrix points(stored.values_size() / stored.columns(), stored.columns());
  std::ranges::copy(stored.values(), points.values().begin());
  return points;
}

}  // namespace

TrafficSample TrafficSample::Split(Evidence shuffled, size_t reference_flows) {
  const auto boundary =
      shuffled.end() - static_cast<ptrdiff_t>(std::min(reference_flows, shuffled.size() / 2));
  Evidence reference(std::make_move_iterator(boundary), std::make_move_iterator(shuffled.end()));
  shuffled.erase(boundary, shuffled.end());
  return {std::move(reference), std::move(shuffled)};
}

internal::Baseline MakeBaseline(const internal::Preprocessing& projection,
                                const TrafficSample& traffic) {
  internal::Baseline baseline;
  *baseline.mutable_projection() = projection;
  const Projection project(projection);
  const FeatureRows reference = FeaturesOf(traffic.reference);
  StoreFloats(ProjectAsFloats(project, reference), *baseline.mutable_reference());
  StoreFloats(ProjectAsFloats(project, FeaturesOf(traffic.calibration)),
              *baseline.mutable_calibration());
  AddProfiles(reference, baseline);
  return baseline;
}

DriftDetector::DriftDetector(const internal::Baseline& baseline, const MonitorKind& kind,
                             MonitorOptions options, uint64_t seed)
    : options_(std::move(options)),
      seed_(seed),
      projection_(baseline.projection()),
      monitor_(kind.compare_with(LoadFloats(baseline.reference()))),
      calibration_(LoadFloats(baseline.calibration())),
      threshold_(Calibrate(options_.sample_flows)) {}

double DriftDetector::Calibrate(size_t flows) const {
  Random random(seed_, "calibration", flows);
  Matrix window(flows, calibration_.columns());
  std::vector<double> scores;
  for (size_t first = 0; std::ssize(scores) < options_.calibration_windows; first += flows) {
    const bool unread = first + flows <= calibration_.rows();
    for (size_t i = 0; i < flows; ++i) {
      const size_t row = unread ? first + i : random.Below(calibration_.rows());
      std::ranges::copy(calibration_[row], window[i].begin());
    }
    scores.push_back(monitor_->Score(window));
  }
  std::ranges::sort(scores);
  return Quantile(scores, options_.quantile);
}

std::optional<v1::DriftReading> DriftDetector::Judge(const FeatureRows& window) const {
  if (window.size() < kFewestFlows) return std::nullopt;
  v1::DriftReading reading;
  reading.set_score(monitor_->Score(ProjectAsFloats(projection_, window)));
  const bool full = std::cmp_equal(window.size(), options_.sample_flows);
  reading.set_threshold(full ? threshold_ : Calibrate(window.size()));
  reading.set_alarm(reading.score() > reading.threshold());
  return reading;
}

}  // namespace driftgate
