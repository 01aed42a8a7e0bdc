#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/tables/csv_rows.h"

namespace driftgate {

// The header of a small table, which may follow a title or comments, or be a comment itself.
struct HeaderRow {
  // The first near the top of `text` that `suits`, and is above every address and domain.
  static std::optional<HeaderRow> Find(std::string_view text,
                                       const std::function<bool(const HeaderRow&)>& suits);

  // The columns that have one of these names, in the order of the names.
  std::vector<size_t> Columns(std::initializer_list<std::string_view> wanted) const;
  std::optional<size_t> Column(std::initializer_list<std::string_view> wanted) const;
  // Empty if there is no such column, or the cell stands for nothing.
  static std::string_view Cell(Cells cells, std::optional<size_t> column);

  // Calls `take` with each later row that is no comment or copy of the header, and its number.
  absl::Status ForEachRow(const std::function<void(Cells, int64_t)>& take) const;

  char separator = ',';
  // Only their letters and digits, in lower case.
  std::vector<std::string> names;
  // In Zeek's format a quote is a character like any other, and must not swallow rows.
  bool has_quotes = true;
  int64_t line = 0;
  std::string_view below;
};

}  // namespace driftgate
