// Which files a path stands for, and what their names say about each other.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

inline constexpr size_t kMaxListedFiles = 500'000;

// The regular files in a folder and in those below it, by name. Hidden ones are left out, and a
// folder that links make appear twice is listed once. `on_fault` decides whether a folder
// below that cannot be listed is an error.
using FaultPolicy = std::function<absl::Status(const absl::Status&)>;
absl::StatusOr<std::vector<std::string>> FilesUnder(const std::string& folder,
                                                    const FaultPolicy& on_fault = std::identity());

// The paths that Zeek would give the logs of names and of open connections that go with a conn log:
// "a/dns.01.log" for "a/conn.01.log.gz", which need not exist.
std::vector<std::string> SiblingNames(const std::string& conn_log);
// Those that do exist, compressed or not.
std::vector<std::string> SiblingLogs(const std::string& conn_log);

// The files that rotation may have made of `logs`, which share a folder, and that were modified at
// or after `since`: beside it, as "eve.json.2.gz", or in a folder below or in zeekctl's dated ones,
// as
// "../2026-03-02/conn.10:00:00-11:00:00.log.gz" for "current/conn.log".
std::vector<std::string> RotatedLogs(const std::vector<std::string>& logs, int64_t since_nanos);

// The log whose rotated files leave a followed path: the path itself if it is no folder, and the
// conn log of zeekctl's folder `current`.
std::optional<std::string> RotatingLogOf(const std::string& followed);

// A time of modification that no rotated file of `log` has reached, but that all later ones will.
int64_t AfterRotatedLogs(const std::string& log, Time now);

int64_t ModifiedNanos(const struct stat& info);

// The letters of a file's name without its compression suffix, which rotation leaves as they are:
// "connlog" for both "conn.log" and "conn.01:00:00-02:00:00.log.gz".
std::string SeriesOf(const std::string& path);

}  // namespace driftgate
