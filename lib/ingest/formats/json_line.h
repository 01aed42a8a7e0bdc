#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/formats/log_decoder.h"

namespace driftgate {

// Whether one of the first lines begins a JSON object or array.
bool LooksLikeJson(std::string_view head);

// Whether it is JSON, perhaps behind a syslog prefix on each line, and has this key somewhere.
bool HasJsonKey(std::string_view head, std::string_view key);

// Whether a file is one array, or one object that holds an array, and so need not end in a newline.
bool IsJsonDocument(std::string_view head);

// Where the string that opens at `quote` closes, or its line does. npos if neither is in `text`.
size_t EndOfJsonString(std::string_view text, size_t quote);

// Refuses JSON that is laid out otherwise than one object to a line, saying how to convert it.
absl::Status RequireJsonLines(std::string_view head);

// Picks named fields out of one JSON object after another, without allocating once it is warm. Not
// thread-safe.
class JsonLine {
 public:
  // A name such as "flow.start" matches that key, "flow_start", and "start" inside "flow". `fields`
  // must outlive this.
  explicit JsonLine(std::span<LogField> fields);
  ~JsonLine();

  // Sets the text of every field: a string's value, or the JSON of a number or an array. Texts last
  // until the next call, and as long as the line. If the line is not one whole object, with or
  // without a syslog prefix, skips it in `rows` and returns false. kLinePadding readable bytes must
  // follow the line.
  bool Read(std::string_view line, RowReporter& rows);

  // The strings in a field that holds an array or, given a `key`, under that key of its objects.
  std::vector<std::string> StringsIn(const LogField& array, std::string_view key = "");

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace driftgate
