#include "lib/base/text.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <simdjson.h>

namespace driftgate {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best =
          std::min({diagonal + (letter == b[j] ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string FoldName(std::string_view name) {
  std::string folded;
  for (const char letter : name) {
    if (letter != '_' && !absl::ascii_isspace(letter)) folded += absl::ascii_tolower(letter);
  }
  return folded;
}

std::string ValidUtf8(std::string_view text) {
  if (simdjson::validate_utf8(text.data(), text.size())) return std::string(text);
  return absl::CHexEscape({text.data(), text.size()});
}

std::string Printable(std::string_view text) {
  const std::string valid = ValidUtf8(text);
  std::string safe;
  for (size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<uint8_t>(valid[i]);
    // U+0080 to U+009F are control characters too, and terminals obey them.
    if (byte == 0xc2 && static_cast<uint8_t>(valid[i + 1]) < 0xa0) {
      safe += fmt::format("\\u{:04x}", static_cast<uint8_t>(valid[++i]));
    } else if (absl::ascii_iscntrl(byte)) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += valid[i];
    }
  }
  return safe;
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 80;
  return fmt::format("'{}{}'", Printable(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string QuoteSome(const std::vector<std::string>& names) {
  constexpr size_t kShown = 6;
  std::string list;
  for (size_t i = 0; i < std::min(kShown, names.size()); ++i) {
    list += (i == 0 ? "" : ", ") + Quote(names[i]);
  }
  if (names.size() > kShown) list += fmt::format(" and {} more", names.size() - kShown);
  return list;
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Suggestion(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string wanted = FoldName(typed);
  std::string closest;
  size_t least = wanted.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    const std::string name = FoldName(candidate);
    // The right key in the wrong section, or in none, is as near as two slips of the finger.
    const auto key = [](std::string_view path) { return path.substr(path.rfind('.') + 1); };
    const size_t distance =
        std::min(EditDistance(wanted, name), 2 + EditDistance(key(wanted), key(name)));
    if (distance < least) {
      least = distance;
      closest = candidate;
    }
  }
  return closest.empty() ? "" : "; did you mean " + Quote(closest) + "?";
}

}  // namespace driftgate
