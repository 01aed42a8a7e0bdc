#pragma once

#include <algorithm>
#include <string_view>

namespace driftgate {

// Removes the first line from `text`, and returns it without its LF, CRLF or CR.
inline std::string_view TakeAnyLine(std::string_view& text) {
  const auto end = static_cast<size_t>(
      std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin());
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  return line;
}

}  // namespace driftgate
