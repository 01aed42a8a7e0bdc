#include "lib/study/pool_source.h"

#include <algorithm>
#include <iterator>

namespace driftgate {
namespace {

void Append(Evidence more, Evidence& rows) { std::ranges::move(more, std::back_inserter(rows)); }

}  // namespace

FlowDraw Timeline::Draw(Role role, std::string_view purpose, int64_t window,
                        double attack_share) const {
  const double share =
      options.drift ? std::min(1.0, static_cast<double>(window) / options.ramp_windows) : 0;
  return {roles, role, share, attack_share, Random(seed, purpose, window)};
}

TrafficSample Timeline::Traffic(int64_t window, const MonitorOptions& monitor) const {
  return {
      Draw(Role::kTraining, "reference", window, options.prevalence).Take(monitor.reference_flows),
      Draw(Role::kEvaluation, "calibration", window, options.prevalence)
          .Take(static_cast<size_t>(monitor.calibration_windows) * monitor.sample_flows)};
}

Evidence PoolSource::TrainingBatch(const Acquire& request) const {
  const int64_t window = request.as_of_window;
  Evidence rows =
      timeline_.Draw(Role::kTraining, "training", window).Take(request.count - validation_labels_);
  Append(timeline_.Draw(Role::kProbe, "validation", window).Take(validation_labels_), rows);
  for (size_t i = 0; i < rows.size(); ++i) rows[i].set_flow_id(fmt::format("{}-{}", window, i));
  return rows;
}

EvidenceArrived PoolSource::Answer(const Acquire& request, Tables& tables, Time now) {
  if (request.picks) return analyst_.Answer(request, tables, now);
  const v1::Purpose purpose = request.key.purpose;
  if (purpose == v1::PURPOSE_TRAINING) {
    labels_[purpose] += request.count;
    return {request.key, request.count, request.count, TrainingBatch(request)};
  }
  Sequence& sequence = sequences_[purpose];
  if (sequence.key != request.key) sequence = Sequence{.key = request.key};
  if (!sequence.draw || sequence.as_of_window != request.as_of_window) {
    const char* name = purpose == v1::PURPOSE_PROBE   ? "probe"
                       : request.key.proposal_id == 0 ? "health"
                                                      : "check";
    const StreamOptions& stream = timeline_.options;
    sequence.as_of_window = request.as_of_window;
    sequence.draw = timeline_.Draw(Role::kProbe, name, request.as_of_window,
                                   stream.natural_probes ? stream.prevalence : 0.5);
  }
  const int64_t missing = request.count - std::ssize(sequence.rows);
  Append(sequence.draw->Take(missing), sequence.rows);
  labels_[purpose] += missing;
  return {request.key, request.count, request.count, sequence.rows};
}

TrafficSample PoolSource::Answer(const SampleTraffic& request, Tables&) {
  return timeline_.Traffic(request.as_of_window, monitor_);
}

}  // namespace driftgate
