#include "lib/intel/stix_pattern.h"

#include <algorithm>

#include "lib/ingest/tables/cells.h"

namespace driftgate {
namespace {

struct PatternToken {
  std::string text;
  bool is_string = false;
};

// Brackets and commas only divide. A quote within a word, as in file:hashes.'MD5', is part of it.
std::vector<PatternToken> PatternTokens(std::string_view pattern) {
  std::vector<PatternToken> tokens;
  for (size_t at = 0; (at = pattern.find_first_not_of(" \t\r\n[](),", at)) < pattern.size();) {
    PatternToken& token = tokens.emplace_back();
    token.is_string = pattern[at] == '\'';
    if (token.is_string) {
      for (++at; at < pattern.size() && pattern[at] != '\''; ++at) {
        if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
        token.text += pattern[at];
      }
      ++at;
      continue;
    }
    const size_t end = std::min(pattern.size(), pattern.substr(at).find_first_of("=!<>") == 0
                                                    ? pattern.find_first_not_of("=!<>", at)
                                                    : pattern.find_first_of(" \t\r\n(),=!<>", at));
    token.text = pattern.substr(at, end - at);
    at = end;
  }
  return tokens;
}

bool IsValuePath(std::string_view path) {
  return IsOneOf(path, {"ipv4-addr:value", "ipv6-addr:value", "domain-name:value", "url:value",
                        "network-traffic:dst_ref.value", "network-traffic:src_ref.value"});
}

bool IsOtherObject(std::string_view path) {
  const size_t colon = path.find(':');
  return colon != std::string_view::npos && !path.starts_with("t'") &&
         !IsOneOf(path.substr(0, colon),
                  {"ipv4-addr", "ipv6-addr", "domain-name", "url", "network-traffic"});
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ValuesOfStixPattern(std::string_view pattern) {
  const std::vector<PatternToken> tokens = PatternTokens(pattern);
  std::vector<std::string> values;
  bool has_other = false;
  bool joins = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].is_string) continue;
    const std::string& word = tokens[i].text;
    has_other |= IsOtherObject(word);
    joins |= word == "AND" || word == "FOLLOWEDBY";
    if (!IsValuePath(word)) continue;
    ++i;
    if (i + 1 >= tokens.size() || !IsOneOf(tokens[i].text, {"=", "==", "in", "issubset"}))
      return InvalidArgument("compares by other than =, IN or ISSUBSET");
    while (i + 1 < tokens.size() && tokens[i + 1].is_string) values.push_back(tokens[++i].text);
  }
  if (!values.empty() && has_other && joins)
    return InvalidArgument("also asks for what flows do not show");
  return values;
}

}  // namespace driftgate
