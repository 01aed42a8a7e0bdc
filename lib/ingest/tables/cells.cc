#include "lib/ingest/tables/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fast_float/fast_float.h>

#include "lib/base/text.h"
#include "lib/flow/record.h"

namespace driftgate {
namespace {

std::optional<double> ParseUngrouped(std::string_view cell, char decimal_mark) {
  if (cell.starts_with('+')) cell.remove_prefix(1);
  double value = 0;
  const auto [end, error] = fast_float::from_chars_advanced(
      cell.begin(), cell.end(), value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  if (error == std::errc::invalid_argument || end != cell.end()) return std::nullopt;
  return value;
}

// "1,234,567.8" without its commas; nothing unless they mark off thousands.
std::optional<std::string> Ungroup(std::string_view cell, char group, char decimal_mark) {
  const size_t sign = cell.starts_with('-') || cell.starts_with('+') ? 1 : 0;
  const std::string_view whole = cell.substr(0, cell.find(decimal_mark)).substr(sign);
  if (whole.size() < 5 || whole.size() % 4 == 0 || whole.front() == '0') return std::nullopt;
  for (size_t i = 0; i < whole.size(); ++i) {
    const bool marks = (whole.size() - i) % 4 == 0;
    if (marks ? whole[i] != group : !absl::ascii_isdigit(whole[i])) return std::nullopt;
  }
  std::string plain(cell.substr(0, sign + whole.size()));
  std::erase(plain, group);
  return plain.append(cell.substr(sign + whole.size()));
}

// Makes ASCII of the full-width characters that East Asian keyboards type.
std::string Narrowed(std::string_view cell) {
  std::string narrow;
  while (!cell.empty()) {
    // U+FF01 to U+FF5E are '!' to '~'.
    const bool wide = cell.size() >= 3 && cell >= "\uff01" && cell < "\uff5f";
    narrow += wide ? static_cast<char>(' ' + 64 * (cell[1] & 1) + (cell[2] & 63)) : cell.front();
    cell.remove_prefix(wide ? 3 : 1);
  }
  return narrow;
}

}  // namespace

bool IsOneOf(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return cell.size() == word.size() &&
           absl::EqualsIgnoreCase({cell.data(), cell.size()}, {word.data(), word.size()});
  });
}

std::string Keyword(std::string_view cell) {
  std::string word = Narrowed(cell);
  std::erase_if(word, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); });
  absl::AsciiStrToLower(&word);
  return word;
}

bool IsMissing(std::string_view cell) {
  if (cell.empty()) return true;
  return !absl::ascii_isdigit(cell.front()) &&
         IsOneOf(cell, {"-", "na", "n/a", "#n/a", "nan", "null", "none", "?", "(empty)"});
}

[[gnu::noinline]] std::optional<double> ParseAnyNumber(std::string_view cell, char decimal_mark) {
  if (const auto value = ParseUngrouped(cell, decimal_mark)) return value;
  if (!std::ranges::all_of(cell, absl::ascii_isascii)) {
    // Typeset numbers: no-break, narrow and thin spaces, a curly apostrophe and a true minus.
    const std::string plain = absl::StrReplaceAll(Narrowed(cell), {{"\u00a0", " "},
                                                                   {"\u202f", " "},
                                                                   {"\u2009", " "},
                                                                   {"\u2019", "'"},
                                                                   {"\u2212", "-"},
                                                                   {"\xa0", " "}});
    if (!std::ranges::all_of(plain, absl::ascii_isascii)) return std::nullopt;
    return ParseNumber(Trim(plain), decimal_mark);
  }
  for (const char group : {decimal_mark == '.' ? ',' : '.', ' ', '\''}) {
    if (const auto plain = Ungroup(cell, group, decimal_mark)) {
      return ParseUngrouped(*plain, decimal_mark);
    }
  }
  return std::nullopt;
}

std::optional<double> ParseNumberOrHex(std::string_view cell, char decimal_mark) {
  if (!cell.starts_with("0x")) return ParseNumber(cell, decimal_mark);
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(cell.begin() + 2, cell.end(), value, 16);
  return error == std::errc() && end == cell.end() ? std::optional<double>(value) : std::nullopt;
}

std::optional<uint8_t> ParseProtocolCell(std::string_view cell, char decimal_mark) {
  if (const std::optional<uint8_t> plain = ParseProtocol(cell); plain || cell.empty()) return plain;
  if (const std::optional<double> number = ParseNumberOrHex(cell, decimal_mark)) {
    if (*number >= 0 && *number <= UINT8_MAX && *number == std::floor(*number)) return *number;
    return std::nullopt;
  }
  return LooksNumeric(cell) ? std::nullopt : ParseProtocol(Keyword(cell));
}

std::string_view WithoutZeroFraction(std::string_view id) {
  if (!id.ends_with(".0") || id.size() > 17) return id;
  const std::string_view whole = id.substr(0, id.size() - 2);
  return std::ranges::all_of(whole, absl::ascii_isdigit) ? whole : id;
}

bool HasUnit(std::string_view cell) {
  const size_t last_digit = cell.find_last_of("0123456789");
  if (last_digit == std::string_view::npos || last_digit + 1 == cell.size()) return false;
  const std::string_view number = cell.substr(0, last_digit + 1);
  return (ParseNumber(number, '.') || ParseNumber(number, ',')) && cell.size() - last_digit <= 10;
}

bool NamesSummary(std::string_view cell) {
  if (cell.empty() || !absl::ascii_isalpha(cell.front())) return false;
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return IsOneOf(cell, {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"});
}

bool LooksNumeric(std::string_view cell) {
  if (double unused = 0; ParsePlainNumber(cell, '.', unused)) return true;
  const auto digits = std::ranges::count_if(cell, absl::ascii_isdigit);
  const auto letters = std::ranges::count_if(cell, absl::ascii_isalpha);
  return (digits > 0 && letters == 0) || ParseNumber(cell, '.') || ParseNumber(cell, ',');
}

void DecimalMarkGuess::Observe(std::string_view cell, bool is_whole) {
  const std::optional<double> with_point = ParseNumber(cell, '.');
  const std::optional<double> with_comma = ParseNumber(cell, ',');
  if (with_point.has_value() != with_comma.has_value()) {
    ++(with_point ? points_ : commas_);
    (with_point ? with_point_ : with_comma_) = cell;
    return;
  }
  if (!with_point || cell.find_first_of(".,") == std::string_view::npos) return;
  const bool has_comma = cell.find(',') != std::string_view::npos;
  // 26.772 bytes are 26,772, while 26.000 could be 26.
  if (is_whole && !cell.ends_with("000")) implied_ = has_comma ? '.' : ',';
  if (has_comma || separator_ == ';') ambiguous_ = cell;
}

absl::StatusOr<char> DecimalMarkGuess::Result() const {
  if (points_ + commas_ == 0 && implied_) return *implied_;
  if (points_ + commas_ == 0 && !ambiguous_.empty()) {
    return InvalidArgument(
        "the {} in {} could mark decimals or thousands; name the decimal mark with "
        "--set csv.decimal=comma or --set csv.decimal=point",
        ambiguous_.find(',') == std::string::npos ? "point" : "comma", Quote(ambiguous_));
  }
  // A stray cell is only a bad row.
  if (10 * std::min(points_, commas_) > std::max(points_, commas_)) {
    return InvalidArgument(
        "it mixes decimal points, as in {}, with decimal commas, as in {}; write every number with "
        "the same mark",
        Quote(with_point_), Quote(with_comma_));
  }
  return commas_ > points_ ? ',' : '.';
}

}  // namespace driftgate
