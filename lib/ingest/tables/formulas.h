// A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace driftgate {

// Spreadsheets may pass over white space, and take full-width signs for the plain ones. Passing
// over apostrophes too is what lets WithoutFormulaGuard tell a guard from the text's own.
inline bool NeedsFormulaGuard(std::string_view text) {
  constexpr std::array<std::string_view, 8> kSigns = {"=",      "+",      "-",      "@",
                                                      "\uff1d", "\uff0b", "\uff0d", "\uff20"};
  if (text == "-") return false;
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text.remove_prefix(std::min(text.size(), text.find_first_not_of("' \t\r\n")));
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return text.starts_with(sign); });
}

inline std::string_view WithoutFormulaGuard(std::string_view cell) {
  return cell.starts_with('\'') && NeedsFormulaGuard(cell.substr(1)) ? cell.substr(1) : cell;
}

}  // namespace driftgate
