#include <cmath>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "tools/cli/cli.h"
#include "tools/cli/client.h"
#include "tools/cli/labelling.h"
#include "tools/cli/output.h"
#include "tools/cli/sensors_table.h"
#include "tools/cli/sources_table.h"
#include "tools/cli/status_summary.h"

namespace driftgate {
namespace {

std::string DescribeMonitor(const v1::MonitorStatus& monitor) {
  std::string text = monitor.name();
  if (monitor.has_last_reading())
    text += fmt::format(", last score {:.3g}", monitor.last_reading().score());
  if (monitor.has_threshold()) text += fmt::format(", threshold {:.3g}", monitor.threshold());
  if (monitor.saturated()) text += " (saturated: it can raise no alarm)";
  return text;
}

std::string DescribeWait(double seconds) {
  const auto about = [&](double unit, const char* name) {
    return "about " + Counted(std::max<int64_t>(1, std::llround(seconds / unit)), name) +
           " at the present pace";
  };
  constexpr double kHour = 3600;
  if (seconds >= 48 * kHour) return about(24 * kHour, "day");
  return seconds >= 2 * kHour ? about(kHour, "hour") : about(60, "minute");
}

std::string DescribeHealth(const v1::Health& health) {
  const auto range = [](bool known, const v1::Estimate& estimate) {
    return known ? fmt::format("{} to {}", Percent(estimate.low()), Percent(estimate.high()))
                 : "unknown";
  };
  return fmt::format("precision {}, recall {} (90% intervals, from {} and {})",
                     range(health.has_precision(), health.precision()),
                     range(health.has_recall(), health.recall()),
                     Counted(health.alert_labels(), "alert"),
                     Counted(health.other_labels(), "other flow"));
}

void AddUpkeep(const v1::DaemonStatus& status, Table& table) {
  table.Add({"Store", fmt::format("{:.1f} MB", static_cast<double>(status.store_bytes()) / 1e6)});
  if (const v1::HistoryStatus& history = status.history(); status.has_history()) {
    std::string text = fmt::format("{}, {:.1f} MB", Counted(history.days(), "day"),
                                   static_cast<double>(history.bytes()) / 1e6);
    if (history.lost_flows() > 0) text += "; it lacks " + Counted(history.lost_flows(), "flow");
    table.Add({"History", history.problem().empty() ? text : history.problem()});
  }
  if (status.windows_lost() > 0)
    table.Add({"Lost", Counted(status.windows_lost(), "window") + " that could not be stored"});
  if (!status.store_error().empty()) table.Add({"Store error", status.store_error()});
  if (!status.grpc_address().empty()) table.Add({"gRPC", status.grpc_address()});
  if (!status.http_address().empty()) table.Add({"HTTP", status.http_address()});
  for (const v1::OutputStatus& output : status.outputs()) {
    table.Add(
        {output.name(), fmt::format("{} written, {} waiting, {} dropped; {}", output.written(),
                                    output.queued(), output.dropped(),
                                    output.problem().empty() ? output.path() : output.problem())});
    if (output.problem().empty() && output.has_last_problem_time()) {
      table.Add({"", fmt::format("last failed at {}: {}", ShortTime(output.last_problem_time()),
                                 output.last_problem())});
    }
  }
  if (!status.needs_restart().empty())
    table.Add({"Needs a restart", absl::StrJoin(status.needs_restart(), ", ")});
}

void AddFleet(const v1::DaemonStatus& status, Table& table) {
  const v1::FleetStatus& fleet = status.fleet();
  table.Add({"Fleet", fmt::format("{}, as {}", fleet.name(), EnumWords(status.role()))});
  if (!fleet.problem().empty()) table.Add({"NATS", fleet.problem()});
  if (const v1::Rollout& rollout = fleet.rollout(); fleet.has_rollout()) {
    table.Add({"Rollout",
               fmt::format("all but the canaries keep model {} while model {} waits for {}",
                           rollout.previous_version(), rollout.version(), rollout.waiting_for())});
  }
}

void AddAdaptation(const v1::DaemonStatus& status, Table& table) {
  if (status.has_health()) table.Add({"Health", DescribeHealth(status.health())});
  if (const v1::Proposal& trial = status.on_probation(); status.has_on_probation()) {
    table.Add(
        {"Probation", fmt::format("model {} stays in the shadow; {} of {} asked for are in",
                                  trial.incumbent_version(), trial.probation().labels().answered(),
                                  Counted(trial.probation().labels().needed(), "probe label"))});
  }
  if (status.has_proposal()) {
    table.Add({"Proposal", fmt::format("{}, which expires at {}", status.proposal().id(),
                                       ShortTime(status.proposal().deadline()))});
  }
  table.Add({"Policy",
             status.policy() + (status.has_lifetime_alpha_left()
                                    ? fmt::format(", with {:.3g} of its lifetime error budget left",
                                                  status.lifetime_alpha_left())
                                    : "")});
  table.Add({"Monitor", DescribeMonitor(status.monitor())});
}

absl::Status ShowMetrics(const Cli& cli) {
  ASSIGN_OR_RETURN(
      const v1::Metrics metrics,
      Client(cli.server()).Call(&v1::AdminService::Stub::GetMetrics, v1::GetMetricsRequest()));
  cli.Print(ToJson(metrics), metrics.text());
  return absl::OkStatus();
}

absl::Status ShowStatus(const Cli& cli, bool all_sensors) {
  v1::GetStatusRequest request;
  request.set_all_sensors(all_sensors);
  ASSIGN_OR_RETURN(const v1::DaemonStatus status,
                   Client(cli.server()).Call(&v1::ModelService::Stub::GetStatus, request));
  Table table;
  if (status.learning().enabled()) table.Add({"Learning", DescribeLearning(status.learning())});
  table.Add(
      {"Flow model", status.state() == v1::DAEMON_STATE_NO_MODEL
                         ? "none yet; incidents are found without one"
                         : EnumWords(status.state()) +
                               (status.frozen() && status.has_proposal() ? " (frozen)" : "")});
  table.Add({"Waiting for",
             status.waiting_for() +
                 (status.has_wait_seconds() ? ", " + DescribeWait(status.wait_seconds()) : "")});
  if (status.has_incumbent()) {
    const v1::ModelInfo& model = status.incumbent();
    table.Add({"Serving", fmt::format("model {}: {} on {}, registered {}", model.version(),
                                      model.manifest().learner(), DescribeSchema(status.schema()),
                                      ShortTime(model.create_time()))});
  }
  if (status.has_fleet()) AddFleet(status, table);
  const bool is_sensor = status.role() == v1::DAEMON_ROLE_SENSOR;
  if (!is_sensor) AddAdaptation(status, table);
  table.Add({"Scored", fmt::format("{}, {} over the model's threshold{}",
                                   Counted(status.flows(), "flow"), status.alerts(),
                                   is_sensor ? "" : ", " + Counted(status.windows(), "window"))});
  if (!is_sensor) {
    table.Add({"Labels", fmt::format("{} given, {} asked for", status.labels(),
                                     status.open_label_requests())});
  }
  AddUpkeep(status, table);
  const std::vector<v1::Problem> problems(status.problems().begin(), status.problems().end());
  cli.Print(ToJson(status), StatusSummary(status) + ProblemsText(problems) + "\n" +
                                table.ToString() +
                                (status.has_fleet() ? SensorsTable(status.fleet()) : "") +
                                (status.sources().empty() ? "" : SourcesTable(status)));
  return absl::OkStatus();
}

struct WatchCommand {
  int64_t after = -1;
  bool once = false;

  absl::Status Run(const Cli& cli) const {
    v1::WatchEventsRequest request;
    if (after >= 0 || once) request.set_after_sequence(std::max<int64_t>(after, 0));
    request.set_stop_at_end(once);
    Json events = Json::array();
    RETURN_IF_ERROR(Client(cli.server()).Watch(request, [&](const v1::Event& event) {
      if (cli.json() && once) {
        events.push_back(ToJson(event));
      } else {
        fmt::print("{}", cli.json() ? Dump(ToJson(event)) + "\n" : EventLine(event));
        std::fflush(stdout);
      }
    }));
    if (once) cli.Print({{"events", events}}, "");
    return absl::OkStatus();
  }
};

}  // namespace

void AddStatusCommand(CLI::App& app, Cli& cli) {
  const auto all_sensors = std::make_shared<bool>();
  CLI::App& status =
      cli.Add(app, "status", "Shows whether traffic is judged, and what waits for a person",
              "  driftgate status --server unix:state/api.sock",
              [&cli, all_sensors] { return ShowStatus(cli, *all_sensors); });
  status.add_flag("--all-sensors", *all_sensors, "Lists all of a fleet's sensors, not only 50");
  cli.AddServerFlag(status);

  cli.AddServerFlag(cli.Add(app, "metrics", "Prints the daemon's metrics in Prometheus's format",
                            "  driftgate metrics", [&cli] { return ShowMetrics(cli); }));

  const auto state = std::make_shared<WatchCommand>();
  CLI::App& watch =
      cli.Add(app, "watch",
              "Prints the daemon's events as they happen; with --json, one to a line unless --once",
              "  driftgate watch\n"
              "  driftgate watch --once --json",
              state);
  watch.add_option("--after", state->after, "Starts after this event; 0 gives them all")
      ->transform(Between(0, INT64_MAX))
      ->type_name("SEQUENCE");
  watch.add_flag("--once", state->once, "Prints the events so far and exits");
  cli.AddServerFlag(watch);
}

}  // namespace driftgate
