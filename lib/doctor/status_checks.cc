#include "lib/doctor/status_checks.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/detect/wording.h"
#include "lib/flow/address.h"

namespace driftgate {
namespace {

// Sensors report every two seconds, but may need a while to find a coordinator that has restarted.
constexpr Duration kFleetGrace = std::chrono::seconds(15);
// No machine that runs this program has a right clock that is earlier.
constexpr Time kEarliestClock = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);

void CheckStores(const v1::DaemonStatus& status, Problems& problems) {
  if (!status.store_error().empty()) {
    problems.Add(cause::kFailingStore, "state",
                 fmt::format("Incidents and answers cannot be stored: {}.", status.store_error()),
                 "Mend the disk; the daemon tries again by itself. If the store is damaged, use "
                 "`driftgate restore`.");
  }
  if (!status.history().problem().empty()) {
    problems.Add(cause::kFailingStore, "history",
                 fmt::format("The hosts' history is not kept: {}.", status.history().problem()),
                 "Mend the disk. If history.db is damaged, stop the daemon and move it away.");
  }
}

void CheckOutputs(const v1::DaemonStatus& status, Problems& problems) {
  for (const v1::OutputStatus& output : status.outputs()) {
    if (output.problem().empty()) continue;
    problems.Add(cause::kFailingOutput, output.name(),
                 fmt::format("Nothing gets through to {}: {}.", output.name(), output.problem()),
                 "Mend the receiver, or correct the setting and reload the daemon. It keeps "
                 "trying, and alerts wait meanwhile. `driftgate alerts test` tries at once.");
  }
}

void CheckFleetStatus(const v1::DaemonStatus& status, const Vitals& vitals, Problems& problems) {
  const v1::FleetStatus& fleet = status.fleet();
  if (!fleet.problem().empty()) {
    return problems.Add(cause::kFailingFleet, fleet.name(),
                        fmt::format("The fleet's link is broken: {}.", fleet.problem()),
                        "Check that NATS and the coordinator run, and the settings under [nats].");
  }
  constexpr int kMostNamed = 10;
  int faults = 0;
  for (const v1::SensorStatus& sensor : fleet.sensors()) {
    const auto add = [&](const std::string& what) {
      if (++faults > kMostNamed) return;
      problems.Add(
          cause::kFailingFleet, sensor.name(),
          fmt::format("The sensor {} {}{}", sensor.name(), what, what.ends_with('.') ? "" : "."),
          status.role() == v1::DAEMON_ROLE_SENSOR
              ? "Check that fleet.trusted_keys has the coordinator's key, and that both "
                "run the same release."
              : "Run `driftgate doctor` on that sensor.");
    };
    if (!sensor.report().refusal().empty())
      add("refuses what the coordinator deploys: " + sensor.report().refusal());
    if (status.role() == v1::DAEMON_ROLE_SENSOR) continue;
    if (!sensor.in_contact() && vitals.uptime >= kFleetGrace) add("is out of contact");
    if (!sensor.report().problem().empty()) add("reports: " + sensor.report().problem());
  }
  if (faults <= kMostNamed) return;
  problems.Add(cause::kFailingFleet, "", fmt::format("The sensors have {} faults in all.", faults),
               "`driftgate status --all-sensors` lists them.");
}

void CheckForSources(const v1::DaemonStatus& status, const Vitals& vitals, Problems& problems) {
  const auto is_idle_api = [](const v1::SourceStatus& source) {
    return source.kind() == v1::SOURCE_KIND_GRPC && source.flows() == 0;
  };
  // Until then, a client of the API may be about to send.
  if (vitals.uptime < vitals.silent_after || !status.fleet().problem().empty()) return;
  if (status.role() == v1::DAEMON_ROLE_COORDINATOR) {
    if (!status.fleet().sensors().empty()) return;
    problems.Add(cause::kNoSource, "", "No traffic is judged: no sensor has joined the fleet.",
                 "Start a sensor with the same fleet.name and nats.servers.");
  } else if (std::ranges::all_of(status.sources(), is_idle_api)) {
    problems.Add(cause::kNoSource, "", "No traffic is judged: the daemon has no source of flows.",
                 "Run `sudo driftgate init`, which finds Zeek, Suricata or an interface.");
  }
}

}  // namespace

void CheckStatus(const v1::DaemonStatus& status, const Vitals& vitals, Problems& problems) {
  CheckStores(status, problems);
  CheckOutputs(status, problems);
  CheckFleetStatus(status, vitals, problems);
  CheckForSources(status, vitals, problems);
  if (vitals.now < kEarliestClock) {
    problems.Add(cause::kWrongClock, "",
                 fmt::format("This machine's clock says {}, which is long past.",
                             FormatTime(std::chrono::floor<std::chrono::days>(vitals.now))),
                 "Set it, and keep it right with `timedatectl set-ntp true`.");
  }
  if (!status.needs_restart().empty()) {
    problems.Add(cause::kNeedsRestart, "",
                 fmt::format("These settings were changed, but are not in force: {}.",
                             absl::StrJoin(status.needs_restart(), ", ")),
                 "Run `sudo systemctl restart driftgated`.");
  }
  if (vitals.questions_ignored && status.open_label_requests() > 0) {
    problems.Add(
        cause::kUnansweredQuestions, "",
        fmt::format("Nobody has answered a question for over {}, and {} waiting. Detection "
                    "goes on, but learns nothing about this site.",
                    SpanWords(kUnansweredFor),
                    status.open_label_requests() == 1
                        ? "1 is"
                        : NumberWords(status.open_label_requests()) + " are"),
        "Answer them with `driftgate labels review` or in the console. If they are too "
        "many, lower labels.per_day.");
  }
}

void CheckHomeSetting(const std::vector<std::string>& home, Problems& problems) {
  for (const std::string& name : home) {
    const std::optional<Network> network = Network::Parse(Trim(name));
    if (!network || network->prefix_bits() > 0) continue;
    problems.Add(cause::kWrongHome, "network.home",
                 fmt::format("network.home has {}, which is every address. No traffic counts as "
                             "leaving the site, so beacons and uploads are missed.",
                             name),
                 "List only the site's own networks, and restart the daemon.");
  }
}

}  // namespace driftgate
