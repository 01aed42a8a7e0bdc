#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "lib/ingest/formats/log_decoder.h"

namespace driftgate {

// Whether one of the first lines begins a JSON object or array.
bool LooksLikeJson(std::string_view head);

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
  // until the next call, and as long as the line. If the line is not one whole object, skips it in
  // `rows` and returns false. kLinePadding readable bytes must follow the line.
  bool Read(std::string_view line, RowReporter& rows);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace driftgate
