// What the cells of a table mean, however they are spelled.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/ingest/tables/times.h"

namespace driftgate {

// In any letter case.
bool IsOneOf(std::string_view cell, std::initializer_list<std::string_view> words);

// A word without its letter case, spaces or punctuation: "falsepositive" for "False-Positive.".
std::string Keyword(std::string_view cell);

// Empty, "-", "NA", "null" and the like.
bool IsMissing(std::string_view cell);

// The other of '.' and ',' may group thousands. Infinity and NaN are numbers.
std::optional<double> ParseAnyNumber(std::string_view cell, char decimal_mark);

// Reads what most cells hold: digits, perhaps with the decimal mark. False for all else.
// `driftgate score --jobs 1` on 200,000 rows of 39 numbers takes 0.19 s of processor time, and
// 0.37 s with a plus before all but the first, which leaves them to fast_float (best of 7).
[[gnu::always_inline]] inline bool ParsePlainNumber(std::string_view cell, char decimal_mark,
                                                    double& value) {
  static constexpr std::array<double, 18> kTens = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,
                                                   1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                                   1e12, 1e13, 1e14, 1e15, 1e16, 1e17};
  if (cell.empty() || cell.size() > kTens.size()) return false;
  int64_t digits = 0;
  const char* at = cell.begin();
  const auto take_digits = [&] {
    for (; at != cell.end() && *at >= '0' && *at <= '9'; ++at) digits = 10 * digits + (*at - '0');
  };
  take_digits();
  value = static_cast<double>(digits);
  if (at == cell.end()) return true;
  if (at == cell.begin() || *at != decimal_mark) return false;
  ++at;
  const double divisor = kTens[cell.end() - at];
  take_digits();
  // Both are exact, so their quotient is the nearest double.
  value = static_cast<double>(digits) / divisor;
  return at == cell.end() && digits <= int64_t{1} << 53;
}

// ParseAnyNumber, but quicker.
inline std::optional<double> ParseNumber(std::string_view cell, char decimal_mark) {
  if (double value = 0; ParsePlainNumber(cell, decimal_mark, value)) return value;
  return ParseAnyNumber(cell, decimal_mark);
}

// UNSW-NB15 and Argus write the ports of ICMP flows in hexadecimal.
std::optional<double> ParseNumberOrHex(std::string_view cell, char decimal_mark);

// ParseProtocol, but also for "6.0" and "TCP.".
std::optional<uint8_t> ParseProtocolCell(std::string_view cell, char decimal_mark);

// "17" for "17.0", as pandas writes an id once its column has a gap. A double keeps 15 digits.
std::string_view WithoutZeroFraction(std::string_view id);

// Whether a cell is a number and a unit, such as "0.5 s" or "12kB".
bool HasUnit(std::string_view cell);

// "Total", "Average" and the like.
bool NamesSummary(std::string_view cell);

// Whether a cell is a number in some spelling, even one that ParseNumber refuses, such as "12 %".
bool LooksNumeric(std::string_view cell);

// Whether most of a column's sample cells that are not missing pass `test`.
template <typename Test>
bool Mostly(const std::vector<std::vector<std::string>>& sample, size_t column, Test test) {
  int balance = 0;
  for (const auto& row : sample) {
    if (!IsMissing(row[column])) balance += test(row[column]) ? 1 : -1;
  }
  return balance > 0;
}

// Works out from sample cells whether a table writes 0.5 or 0,5.
class DecimalMarkGuess {
 public:
  explicit DecimalMarkGuess(char separator) : separator_(separator) {}

  // `is_whole` is for a column of ports or counts, where a mark can only group thousands.
  void Observe(std::string_view cell, bool is_whole);
  // Fails if both marks are common, or if the only evidence is a cell such as "1,234". Between
  // semicolons, which go with decimal commas, "1.234" is as doubtful.
  absl::StatusOr<char> Result() const;

 private:
  char separator_;
  int points_ = 0;
  int commas_ = 0;
  std::string with_point_;
  std::string with_comma_;
  std::string ambiguous_;
  // By the whole numbers.
  std::optional<char> implied_;
};

}  // namespace driftgate
