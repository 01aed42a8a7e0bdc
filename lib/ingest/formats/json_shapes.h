// This stands before simdjson because it pays. `driftgate score --jobs 1` with trees, on 280,000
// lines, takes 0.16 s of CPU for EVE and 0.14 s for Zeek's JSON. With an escape in each line, which
// leaves them all to simdjson, it takes 0.23 s for either (medians of seven runs).
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lib/ingest/formats/log_decoder.h"
#include "lib/ingest/tables/byte_marks.h"

namespace driftgate {

// A program writes its log's lines in a few shapes: the same text between the values. This
// remembers the shapes of lines that a JSON parser has accepted, and reads a later line of a known
// shape by comparing that text. It knows only values that need no unescaping or trimming, and lists
// of numbers. kMarkPadding readable bytes must follow each line. Not thread-safe.
class JsonShapes {
 public:
  // A value that the parser gave to a field, and where in the line its JSON begins.
  struct Found {
    const char* at;
    LogField* field;
  };

  // Remembers the shape of a line, as far as it can. `found` is in the line's order.
  void Learn(std::string_view line, std::span<const Found> found);

  // Sets the text of each field that the line has. False, with some perhaps set, unless the shape
  // is known.
  bool Read(std::string_view line);

 private:
  enum class Kind : uint8_t { kString, kBare, kList, kEnd };

  // Some fixed text and the value after it. Shapes that begin alike share their first steps.
  struct Step {
    static constexpr size_t kMaxBytes = 48;
    using Words = std::array<uint64_t, kMaxBytes / 8>;

    Step(std::string_view fixed, Kind value, LogField* taker);
    bool Begins(const char* text) const;

    Words words{};
    Words mask{};
    uint32_t size;
    Kind kind;
    LogField* field;
    // The first step that can follow, and another that can stand in this one's place.
    Step* next = nullptr;
    Step* other = nullptr;
  };

  static Kind KindOf(std::string_view json);
  void Mark(std::string_view line);
  size_t EndOfValue(std::string_view line, size_t at, Kind kind) const;
  Step* FindOrAdd(Step*& first, const Step& step);

  // Never reallocated: when it is full, all is forgotten.
  std::vector<Step> steps_;
  Step* first_ = nullptr;
  // Where a value of kString or of kBare must end.
  std::array<ByteMarks, 2> ends_;
};

}  // namespace driftgate
