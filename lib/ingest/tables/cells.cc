#include "lib/ingest/tables/cells.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fast_float/fast_float.h>

#include "lib/base/text.h"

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

// The Stratosphere Laboratory describes a flow, as in "flow=From-Normal-V42-Jist".
v1::Label ParseFlowDescription(std::string_view cell) {
  const auto says = [&](std::string_view word) {
    return !std::ranges::search(cell, word, {}, absl::ascii_tolower).empty();
  };
  if (says("background")) return v1::LABEL_UNSPECIFIED;
  if (says("botnet") || says("malware") || says("malicious") || says("attack"))
    return v1::LABEL_ATTACK;
  return says("normal") || says("benign") ? v1::LABEL_BENIGN : v1::LABEL_UNSPECIFIED;
}

}  // namespace

bool IsOneOf(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return cell.size() == word.size() &&
           absl::EqualsIgnoreCase({cell.data(), cell.size()}, {word.data(), word.size()});
  });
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
    const std::string plain = absl::StrReplaceAll({cell.data(), cell.size()}, {{"\u00a0", " "},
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

void DecimalMarkGuess::Observe(std::string_view cell) {
  const bool with_point = ParseNumber(cell, '.').has_value();
  const bool with_comma = ParseNumber(cell, ',').has_value();
  if (with_point != with_comma) {
    ++(with_point ? points_ : commas_);
    (with_point ? with_point_ : with_comma_) = cell;
  } else if (with_point && cell.find(',') != std::string_view::npos) {
    ambiguous_ = cell;
  }
}

absl::StatusOr<char> DecimalMarkGuess::Result() const {
  if (points_ + commas_ == 0 && !ambiguous_.empty()) {
    return InvalidArgument(
        "the comma in {} could mark decimals or thousands; name the decimal mark with "
        "--set csv.decimal=comma or --set csv.decimal=point",
        Quote(ambiguous_));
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

v1::Label ParseLabel(std::string_view cell, std::string_view benign_label) {
  const bool benign = benign_label.empty()
                          ? IsOneOf(cell, {"benign", "normal", "false"}) ||
                                ParseUngrouped(cell, '.') == 0.0 || ParseUngrouped(cell, ',') == 0.0
                          : IsOneOf(cell, {benign_label});
  if (benign) return v1::LABEL_BENIGN;
  if (cell.starts_with("flow=")) return ParseFlowDescription(cell);
  // CICFlowMeter writes NeedManualLabel or No Label until someone fills the column in.
  if (IsMissing(cell) || IsOneOf(cell, {"unknown", "background", "unsure", "unlabelled",
                                        "unlabeled", "needmanuallabel", "no label"})) {
    return v1::LABEL_UNSPECIFIED;
  }
  return v1::LABEL_ATTACK;
}

bool SaysAttack(std::string_view cell) {
  return IsOneOf(cell, {"1", "1.0", "attack", "malicious", "true"}) || cell.starts_with("flow=");
}

}  // namespace driftgate
