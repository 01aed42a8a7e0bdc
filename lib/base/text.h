#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/str_join.h>

#include "lib/base/status.h"

namespace driftgate {

inline std::string_view Trim(std::string_view text) {
  const auto is_space = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// The form in which names are compared: lower case, without spaces or underscores.
std::string FoldName(std::string_view name);

// `text` if it is UTF-8, else with its non-ASCII bytes escaped. Protobuf strings need this.
std::string ValidUtf8(std::string_view text);

// Users' text made safe for a log line or a terminal: control characters are escaped.
std::string Printable(std::string_view text);

// Printable, shortened and in quotes, for an error message.
std::string Quote(std::string_view text);

// The first few names, quoted, and how many more there are.
std::string QuoteSome(const std::vector<std::string>& names);

// "1 flow", "2 flows".
std::string Counted(int64_t count, std::string_view noun);

// "; did you mean 'x'?" for the candidate that `typed` most plausibly meant, or "" if none is
// close.
std::string Suggestion(std::string_view typed, const std::vector<std::string>& candidates);

// 64-bit FNV-1a. Stored models depend on its values.
constexpr uint64_t StableHash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

template <typename Table>
std::vector<std::string> NamesOf(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.emplace_back(entry.name);
  return names;
}

// Looks `name` up in a table of monitors, gates, learners or the like; `what` words the error.
template <typename Table>
absl::StatusOr<const typename Table::value_type*> FindByName(const Table& table,
                                                             std::string_view name,
                                                             std::string_view what) {
  for (const auto& entry : table) {
    if (FoldName(entry.name) == FoldName(name)) return &entry;
  }
  return InvalidArgument("unknown {} {}; choose from {}", what, Quote(name),
                         absl::StrJoin(NamesOf(table), ", "));
}

}  // namespace driftgate
