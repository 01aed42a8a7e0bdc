// Days of a synthetic office as Zeek would log them, with a few intrusions planted.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

// The office's home networks, as --home takes them.
inline constexpr std::string_view kOfficeHome = "10.0.0.0/8,fd5e:7a1c:90b2::/48";

// The fewest hosts leave each intrusion its own, and the most fill the address plan.
inline constexpr int kMinOfficeHosts = 20;
inline constexpr int kMaxOfficeHosts = 10'000;
inline constexpr int kMaxOfficeDays = 365;

struct OfficeOptions {
  uint64_t seed = 1;
  // Servers, printers, smart devices and workstations together.
  int hosts = 200;
  int days = 4;
  // Leaves the intrusions out. The benign traffic stays the same.
  bool clean = false;
};

struct PlantedIntrusion {
  // The home host that an incident should name.
  std::string host;
  // The kind of finding that describes it, such as "beacon".
  std::string kind;
  Time start;
  // Other home hosts that it broke into, with commas between them.
  std::string reached;
  std::string description;
};

struct OfficeResult {
  int64_t flows = 0;
  // Midnight UTC before a Monday.
  Time start;
  std::string truth_path;
  std::vector<PlantedIntrusion> intrusions;
};

// Writes conn.log, dns.log, ssl.log and http.log into `folder`, which it makes if need be, and
// lists the intrusions in .truth.tsv, hidden so that readers of the folder pass over it. It refuses
// a folder that holds anything but an earlier office. The same options give the same bytes.
absl::StatusOr<OfficeResult> WriteSyntheticOffice(
    const std::string& folder, const OfficeOptions& options,
    const std::function<void(double done)>& on_progress = nullptr);

}  // namespace driftgate
