#include "daemon/api/metrics.h"

#include <algorithm>
#include <vector>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "lib/base/enum_name.h"

namespace driftgate {
namespace {

const auto process_start = std::chrono::system_clock::now();

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

class Exposition {
 public:
  // A name that ends in _total is a counter's.
  template <typename Number>
  void Add(std::string_view short_name, const char* help, Number value, MetricLabels labels = {}) {
    const std::string name = "driftgate_" + std::string(short_name);
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      using prometheus::MetricType;
      family = families_.insert(
          family, {name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    }
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  // One series for each state, of which the present one is 1.
  template <typename Enum>
  void AddState(std::string_view name, const char* help, Enum present, MetricLabels labels = {}) {
    const google::protobuf::EnumDescriptor& type = *google::protobuf::GetEnumDescriptor<Enum>();
    labels.push_back({"state", ""});
    for (int index = 1; index < type.value_count(); ++index) {
      const int number = type.value(index)->number();
      labels.back().value = EnumName(type, number);
      Add(name, help, number == present, labels);
    }
  }

  std::string ToString() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void AddSourceMetrics(const v1::SourceStatus& source, Exposition& out) {
  const MetricLabels labels = {{"kind", EnumName(source.kind())}, {"source", source.name()}};
  out.Add("source_flows_total", "Flows that the source gave.", source.flows(), labels);
  out.AddState("source_state", "The source's state.", source.state(), labels);
  if (source.has_lag_seconds()) {
    out.Add("source_lag_seconds", "How long after its end the source's latest flow was scored.",
            source.lag_seconds(), labels);
  }
  for (const v1::ReasonCount& skipped : source.skipped()) {
    MetricLabels with_reason = labels;
    with_reason.push_back({"reason", skipped.reason()});
    out.Add("source_dropped_total", "Packets, lines or records that are in no flow.",
            skipped.count(), std::move(with_reason));
  }
}

void AddSensorMetrics(const v1::SensorStatus& sensor, Time now, Exposition& out) {
  const auto add = [&](std::string_view name, const char* help, auto value) {
    out.Add(name, help, value, {{"sensor", sensor.name()}});
  };
  if (sensor.has_last_contact_time()) {
    add("sensor_last_contact_seconds", "Time since the sensor was last heard from.",
        ToSeconds(now - FromProto(sensor.last_contact_time())));
    add("sensor_windows_total", "Its windows that are stored.", sensor.received().windows());
    add("sensor_missing_flows_total", "The flows of its windows that never came.",
        sensor.received().missing_flows());
    add("sensor_refused_total", "Its messages that were refused.", sensor.received().refused());
  }
  if (sensor.has_drift()) {
    add("sensor_drift_score", "The score of its last window.", sensor.drift().score());
    add("sensor_drift_threshold", "The score above which that raises an alarm.",
        sensor.drift().threshold());
  }
  if (!sensor.has_report()) return;
  const v1::SensorReport& report = sensor.report();
  add("sensor_model_version", "The model that it serves, or 0.", report.model_version());
  add("sensor_flows_total", "Flows that it has scored.", report.flows());
  if (report.has_lag_seconds())
    add("sensor_lag_seconds", "The greatest lag of its sources.", report.lag_seconds());
  add("sensor_refusing", "Whether it refuses the deployment.", !report.refusal().empty());
  add("sensor_spooled_windows", "Windows that it holds for NATS.", report.spool().windows());
  add("sensor_lost_windows_total", "Windows that it has had to drop.",
      report.spool().lost_windows());
  add("sensor_lost_alerts_total", "Alerts that it has had to drop.", report.spool().lost_alerts());
}

void AddFleetMetrics(const v1::FleetStatus& fleet, Time now, Exposition& out) {
  out.Add("fleet_failing", "Whether the daemon cannot do its part through NATS.",
          !fleet.problem().empty());
  out.Add("fleet_canary_version", "The model that only canaries have, or 0.",
          fleet.rollout().version());
  for (const v1::SensorStatus& sensor : fleet.sensors()) AddSensorMetrics(sensor, now, out);
}

void AddDetectionMetrics(const v1::DaemonStatus& status, Exposition& out) {
  if (const v1::IncidentCounts& active = status.incidents(); status.has_incidents()) {
    for (const auto& [severity, count] :
         {std::pair("high", active.high()), std::pair("medium", active.medium()),
          std::pair("low", active.low()), std::pair("info", active.info())})
      out.Add("incidents", "Incidents that are open or confirmed.", count,
              {{"severity", severity}});
  }
  if (const v1::LearningStatus& learning = status.learning(); status.has_learning()) {
    out.Add("activity_model_version", "The activity model that serves, or 0.",
            learning.model_version());
    for (const auto& [label, count] : {std::pair("attack", learning.attack_answers()),
                                       std::pair("benign", learning.benign_answers())})
      out.Add("answers", "Answers about activities that are in force.", count, {{"label", label}});
  }
  if (!status.has_detection()) return;
  const v1::DetectionStatus& detection = status.detection();
  for (const auto& [direction, count] : {std::pair("outbound", detection.outbound_flows()),
                                         std::pair("inbound", detection.inbound_flows()),
                                         std::pair("internal", detection.internal_flows()),
                                         std::pair("transit", detection.transit_flows())})
    out.Add("judged_flows_total", "Flows that the behaviours judged.", count,
            {{"direction", direction}});
  for (const v1::TableStatus& table : detection.tables()) {
    const MetricLabels labels = {{"table", table.name()}};
    out.Add("table_entries", "Activities, names or profiles in memory.", table.entries(), labels);
    out.Add("table_evicted_total", "Those dropped for lack of room.", table.evicted(), labels);
  }
}

void AddModelMetrics(const v1::DaemonStatus& status, Time now, Exposition& out) {
  out.AddState("state", "What the daemon is doing.", status.state());
  out.Add("model_version", "The incumbent, or 0.", status.incumbent().version());
  if (status.has_incumbent()) {
    out.Add("model_age_seconds", "Time since the incumbent was registered.",
            ToSeconds(now - FromProto(status.incumbent().create_time())));
  }
  const v1::MonitorStatus& monitor = status.monitor();
  if (monitor.has_last_reading()) {
    out.Add("drift_score", "The monitor's score of the last window.",
            monitor.last_reading().score());
    out.Add("drift_threshold", "The score above which that window raises an alarm.",
            monitor.last_reading().threshold());
  }
  out.Add("drift_alarms_in_a_row", "Windows in the present run of alarms.",
          monitor.alarms_in_a_row());
  out.Add("label_backlog", "Open label requests.", status.open_label_requests());
  out.Add("labels", "Flows that have a label.", status.labels());
  if (const v1::Health& health = status.health(); health.has_precision())
    out.Add("estimated_precision", "The incumbent's precision.", health.precision().value());
  if (const v1::Health& health = status.health(); health.has_recall())
    out.Add("estimated_recall", "The incumbent's recall.", health.recall().value());
}

}  // namespace

std::string MetricsText(const v1::DaemonStatus& status, const MetricCounts& counts, Time now) {
  Exposition out;
  out.Add("build_info", "The daemon's release.", 1, {{"release", status.release()}});
  out.Add("start_time_seconds", "When the process started, in seconds since 1970.",
          ToSeconds(std::chrono::floor<Duration>(process_start.time_since_epoch())));
  // The status counts over the life of the state directory, and so falls a little at a crash, which
  // Prometheus would take for a reset and then a leap.
  out.Add("flows_total", "Flows scored.", counts.flows);
  out.Add("alerting_flows_total", "Flows that scored above the threshold.", counts.alerting_flows);
  out.Add("alerts_total", "Alerts raised.", counts.alerts);
  out.Add("suppressed_flows_total", "Flows that a suppression kept out of findings or alerts.",
          counts.suppressed_flows);
  out.Add("windows_total", "Windows stored.", status.windows());
  out.Add("windows_lost_total", "Windows that could not be stored.", status.windows_lost());
  out.Add("proposals_total", "Proposals opened.", counts.proposals);
  AddDetectionMetrics(status, out);
  AddModelMetrics(status, now, out);
  for (const v1::SourceStatus& source : status.sources()) AddSourceMetrics(source, out);
  if (status.has_fleet()) AddFleetMetrics(status.fleet(), now, out);
  if (status.has_history()) {
    const v1::HistoryStatus& history = status.history();
    out.Add("history_bytes", "The size of the history on disk.", history.bytes());
    out.Add("history_failing", "Whether it cannot be read or written.", !history.problem().empty());
    out.Add("history_lost_flows_total", "Flows that it lacks.", history.lost_flows());
    out.Add("history_folded_flows_total", "Flows that it has without their peer.",
            history.folded_flows());
  }
  out.Add("store_bytes", "The size of the state store on disk.", status.store_bytes());
  out.Add("store_failing", "Whether the last write failed.", !status.store_error().empty());
  for (const v1::OutputStatus& output : status.outputs()) {
    const MetricLabels labels = {{"output", output.name()}};
    out.Add("output_lines_total", "Alerts or events written.", output.written(), labels);
    out.Add("output_dropped_total", "Those that were given up.", output.dropped(), labels);
    out.Add("output_queued", "Those that wait in its queue.", output.queued(), labels);
    if (output.has_last_problem_time()) {
      out.Add("output_last_error_seconds", "When it last failed, in Unix time, and why.",
              output.last_problem_time().seconds(),
              {{"output", output.name()}, {"error", output.last_problem()}});
    }
    out.Add("output_failing", "Whether the last write failed.", !output.problem().empty(), labels);
  }
  for (const auto& [reason, count] : {std::pair("unauthenticated", counts.refusals.unauthenticated),
                                      std::pair("forbidden", counts.refusals.forbidden),
                                      std::pair("limit", counts.refusals.limit)}) {
    out.Add("api_refused_total", "Calls that were refused.", count, {{"reason", reason}});
  }
  return out.ToString();
}

}  // namespace driftgate
