// What the readers of each format hand their entries to.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "lib/intel/indicator_reader.h"
#include "lib/intel/indicator_value.h"

namespace driftgate {

// Where an entry is, and what its list says of it.
struct EntryContext {
  // "line", "attribute" or the like, and its number.
  std::string_view unit;
  int64_t number = 0;
  std::string_view note;
  int64_t expire_seconds = 0;
};

class IndicatorCollector {
 public:
  explicit IndicatorCollector(std::vector<Network> home) : home_(std::move(home)) {}

  // `text` is one value, an IPv4 range such as 192.0.2.1-192.0.2.9, or MISP's "domain|address" or
  // "address|port".
  void Add(std::string_view text, const EntryContext& context);
  // The same for one that has been parsed.
  void Add(const IndicatorValue& value, std::string_view text, const EntryContext& context);
  void Reject(std::string_view text, std::string_view cause, const EntryContext& context);
  // Makes room for about so many.
  void Expect(int64_t entries);
  void Ignore() { ++reading_.ignored; }
  void SetFormat(std::string_view format) { reading_.format = format; }

  absl::StatusOr<IndicatorReading> Finish();

 private:
  bool AddRange(std::string_view text, const EntryContext& context);

  const std::vector<Network> home_;
  IndicatorReading reading_;
  // A hash of each entry without its note.
  absl::flat_hash_set<uint64_t> seen_;
  // Reused.
  internal::Indicator entry_;
};

// Whether MISP's or Zeek's name for a type of entry stands for addresses, domains or URLs.
bool IsNetworkType(std::string_view type);

// Each reads the whole of a file's text.
void CollectFromText(std::string_view text, IndicatorCollector& collector, int64_t first_line = 1);
absl::Status CollectFromJson(std::string_view text, IndicatorCollector& collector);
// Returns false, having collected nothing, if the text has no header that names its indicators.
bool CollectFromTable(std::string_view text, IndicatorCollector& collector);

}  // namespace driftgate
