// Which settings a reader is shown first, and which not at all.
#pragma once

#include <array>
#include <string_view>

namespace driftgate {

// All that most sites ever set.
inline constexpr auto kFirstSettings = std::to_array<std::string_view>(
    {"follow.paths", "capture.interfaces", "netflow.listen", "network.home", "alerts.webhooks",
     "alerts.file", "alerts.severity", "http.listen", "labels.per_day"});

// Constants of the method, which no site should change. A file that sets one still gets its value,
// but nothing lists it until then.
inline constexpr auto kUnlistedSettings = std::to_array<std::string_view>(
    {"window.sample_contested", "drift.sample_flows", "drift.reference_flows", "drift.quantile",
     "drift.calibration_windows", "drift.labels_per_window", "drift.random_rate",
     "training.chosen_labels", "training.validation_labels", "training.max_weight",
     "training.deadline_hours", "gate.probe_cap", "gate.block", "gate.deferral_windows"});

}  // namespace driftgate
