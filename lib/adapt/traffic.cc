#include "lib/adapt/traffic.h"

#include "lib/adapt/alarms.h"
#include "lib/flow/window.h"

namespace driftgate {

TrafficSeen::TrafficSeen(const ControllerOptions& options, const internal::ControllerState& saved)
    : options_(&options),
      end_(FromProto(saved.traffic_end())),
      sensors_(saved.sensors()),
      has_activities_(saved.traffic_has_activities()) {
  totals_.set_windows(saved.windows());
  totals_.set_flows(saved.flows());
  totals_.set_alerts(saved.alerts());
  if (saved.has_traffic_start()) start_ = FromProto(saved.traffic_start());
}

void TrafficSeen::Save(internal::ControllerState& state) const {
  state.set_windows(totals_.windows());
  state.set_flows(totals_.flows());
  state.set_alerts(totals_.alerts());
  state.set_sensors(sensors_);
  state.set_traffic_has_activities(has_activities_);
  if (!start_) return;
  *state.mutable_traffic_start() = ToProto(*start_);
  *state.mutable_traffic_end() = ToProto(end_);
}

v1::WindowSummary TrafficSeen::Add(const WindowClosed& event, Time now) {
  const internal::Window& window = *event.window;
  totals_.set_windows(totals_.windows() + 1);
  totals_.set_flows(totals_.flows() + window.flows());
  totals_.set_alerts(totals_.alerts() + window.alerts());
  sensors_ = event.drift ? event.drift->sensors : 0;
  idle_ = false;
  const auto& sampled = SampleOf(window, internal::SAMPLE_KIND_ALL).flows();
  has_activities_ = 2 * std::ranges::count_if(sampled,
                                              [](const v1::ScoredFlow& scored) {
                                                const v1::Flow& flow = scored.flow();
                                                return flow.has_src_ip() && flow.has_dest_ip() &&
                                                       (flow.has_start() || flow.has_end());
                                              }) >
                    sampled.size();
  latest_ = std::make_shared<const FeatureRows>(MonitoredFlows(window, windows(), *options_));
  if (latest_->size() == 0) ForgetLatest();

  v1::WindowSummary summary;
  summary.set_number(windows());
  summary.set_sensor(window.sensor());
  *summary.mutable_start() = window.has_start() ? window.start() : ToProto(now);
  *summary.mutable_end() = window.has_end() ? window.end() : ToProto(now);
  summary.set_flows(window.flows());
  summary.set_alerts(window.alerts());
  end_ = FromProto(summary.end());
  // A clock that steps back begins the span anew.
  if (!start_ || end_ < *start_) start_ = FromProto(summary.start());
  return summary;
}

SampleTraffic TrafficSeen::Sample(int64_t first_window, int64_t proposal_id) const {
  SampleTraffic request{.proposal_id = proposal_id,
                        .reference_flows = options_->monitor.reference_flows,
                        .first_window = first_window,
                        .as_of_window = windows()};
  if (SpansBaseline()) request.since = end_ - options_->baseline_span;
  return request;
}

}  // namespace driftgate
