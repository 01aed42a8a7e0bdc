#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

// How much of a file is looked at, unless that shows no record.
inline constexpr size_t kSurveyBytes = 1 << 16;

// What the start of a file shows of it.
struct FileSurvey {
  InputFile file;
  FileContent content = FileContent::kEmpty;
  // Why a file of kOtherLog or kUnknown is not traffic.
  std::string cause;
  // The earliest time among a log's first records.
  std::optional<Time> first;
  bool is_capture = false;
  std::optional<Time> first_frame;
  // A hash of the text up to its first record, which its rotated and compressed copies share. 0 if
  // that record has no time, since it may then be the same by chance.
  uint64_t fingerprint = 0;
  size_t fingerprint_bytes = 0;
  // Of a Zeek conn log: the same for the files of one writer, such as "conn.log" and its archives.
  uint64_t writer = 0;
  size_t head_bytes = 0;
  bool is_compressed = false;
  // Of a table: whether its first rows give flows, and whether those have addresses.
  bool has_flows = false;
  bool has_addresses = false;

  // Whether it adds to the flows of other logs.
  bool is_beside_flows() const {
    return content == FileContent::kNames || content == FileContent::kOpenConnections;
  }
};

// Reads the start of a file, which must be one that can be read again. A fault that keeps a file of
// a known format from being read is left for its reader to report. The last line of
// a file that `may_grow` counts only once it has its newline.
absl::StatusOr<FileSurvey> Survey(const InputFile& file, const InputOptions& options,
                                  bool may_grow = false);

// Whether a file in a folder is to be read. `among_monitors` says that the folder holds a monitor's
// logs, captures or exports, beside which a table without addresses is some report.
bool IsTraffic(const FileSurvey& survey, bool among_monitors);
bool IsFromMonitor(const FileSurvey& survey);

// Counts files as `not_traffic`, and lists them in warnings.
void ReportNotTraffic(const std::vector<FileSurvey>& files, ReadContext& context);

}  // namespace driftgate
