#pragma once

#include <string>

#include "lib/base/text.h"
#include "tools/cli/output.h"

namespace driftgate {

inline std::string ContactInWords(const v1::SensorStatus& sensor) {
  if (!sensor.has_last_contact_time()) return sensor.in_contact() ? "yes" : "no";
  const double ago = std::max(0.0, ToSeconds(WallTime() - FromProto(sensor.last_contact_time())));
  return sensor.in_contact() ? fmt::format("{:.0f} s ago", ago)
                             : "silent since " + ShortTime(sensor.last_contact_time());
}

inline std::string SensorNotes(const v1::SensorStatus& sensor) {
  std::string notes;
  const auto note = [&](const char* verb, const std::string& text) {
    if (!text.empty()) notes += Printable(sensor.name() + verb + text) + "\n";
  };
  note(" refused ", sensor.report().refusal());
  note(": ", sensor.report().problem());
  note(" sent a message that was refused: ", sensor.received().refusal());
  if (const int64_t missing = sensor.received().missing_flows(); missing > 0)
    note(" scored ", Counted(missing, "flow") + " whose windows never came");
  return notes;
}

// A row for each sensor, and below them whatever is wrong with any.
inline std::string SensorsTable(const v1::FleetStatus& fleet) {
  if (fleet.sensors().empty()) return "\nNo sensor has been in contact.\n";
  Table table({"Sensor", "Model", "Flows/s", "Lag (s)", "Spooled", "Lost", "Drift", "Contact"});
  std::string notes;
  for (const v1::SensorStatus& sensor : fleet.sensors()) {
    const v1::SensorReport& report = sensor.report();
    const auto reported = [&](const std::string& text) { return sensor.has_report() ? text : "-"; };
    table.Add({sensor.name() + (sensor.canary() ? " (canary)" : ""),
               report.model_version() == 0 ? "-" : std::to_string(report.model_version()),
               reported(fmt::format("{:.1f}", report.flows_per_second())),
               report.has_lag_seconds() ? fmt::format("{:.1f}", report.lag_seconds()) : "-",
               reported(std::to_string(report.spool().windows())),
               reported(std::to_string(report.spool().lost_windows())),
               !sensor.has_drift() ? "-" : (sensor.drift().alarm() ? "alarm" : "none"),
               ContactInWords(sensor)});
    notes += SensorNotes(sensor);
  }
  if (const int unlisted = fleet.totals().sensors() - fleet.sensors_size(); unlisted > 0)
    notes += fmt::format("And {} more; --all-sensors lists them.\n", unlisted);
  return "\n" + table.ToString() + (notes.empty() ? "" : "\n" + notes);
}

}  // namespace driftgate
