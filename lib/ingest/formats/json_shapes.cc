#include "lib/ingest/formats/json_shapes.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace driftgate {
namespace {

constexpr size_t kMaxSteps = 2048;
constexpr int kMaxAlternatives = 12;
constexpr Delimiters kStringEnds("\"\\ ");
constexpr Delimiters kBareEnds("\"\\ ,:[]{}");

// A number, true, false or null. The parser looks no further either.
bool BeginsBareValue(char first) {
  return (first >= '0' && first <= '9') || first == '-' || first == 't' || first == 'f' ||
         first == 'n';
}

// The start of the next value that is not an object, from a place that is outside strings.
size_t NextJsonValue(std::string_view line, size_t at) {
  for (bool in_key = false; at + 1 < line.size(); ++at) {
    in_key ^= line[at] == '"';
    if (in_key || line[at] != ':') continue;
    const size_t value = std::min(line.find_first_not_of(' ', at + 1), line.size());
    if (!line.substr(value).starts_with('{')) return value;
  }
  return line.size();
}

}  // namespace

JsonShapes::Step::Step(std::string_view fixed, Kind value, LogField* taker)
    : size(fixed.size()), kind(value), field(taker) {
  std::memcpy(words.data(), fixed.data(), fixed.size());
  std::memset(mask.data(), 0xff, fixed.size());
}

inline bool JsonShapes::Step::Begins(const char* text) const {
  static_assert(kMaxBytes <= kMarkPadding);
  const auto differs = [&](size_t i) {
    uint64_t word = 0;
    std::memcpy(&word, text + 8 * i, 8);
    return (word & mask[i]) ^ words[i];
  };
  if ((differs(0) | differs(1)) != 0) return false;
  return size <= 16 || (differs(2) | differs(3) | differs(4) | differs(5)) == 0;
}

JsonShapes::Kind JsonShapes::KindOf(std::string_view json) {
  if (json.empty()) return Kind::kEnd;
  if (json.front() == '"') return Kind::kString;
  return json.front() == '[' ? Kind::kList : Kind::kBare;
}

void JsonShapes::Mark(std::string_view line) {
  ends_[0].Mark(line, kStringEnds);
  ends_[1].Mark(line, kBareEnds);
}

// Of a list, before its bracket. The fixed text that follows shows whether the value ends well.
inline size_t JsonShapes::EndOfValue(std::string_view line, size_t at, Kind kind) const {
  if (kind != Kind::kList) return ends_[static_cast<size_t>(kind)].Next(at);
  return std::min(line.find_first_not_of("0123456789,", at), line.size());
}

bool JsonShapes::Read(std::string_view line) {
  Mark(line);
  size_t at = 0;
  for (const Step* step = first_;; step = step->next) {
    while (step != nullptr && !step->Begins(line.data() + at)) step = step->other;
    if (step == nullptr) return false;
    const size_t begin = at + step->size;
    if (step->kind == Kind::kEnd || begin >= line.size())
      return step->kind == Kind::kEnd && begin == line.size();
    at = EndOfValue(line, begin, step->kind);
    if (step->kind == Kind::kBare && !BeginsBareValue(line[begin])) return false;
    if (step->kind == Kind::kList && line[begin] == ',') return false;
    if (step->field == nullptr) continue;
    const size_t bracket = step->kind == Kind::kList ? 1 : 0;
    step->field->text = {line.data() + begin - bracket, at - begin + 2 * bracket};
  }
}

void JsonShapes::Learn(std::string_view line, std::span<const Found> found) {
  if (line.find('\\') != std::string_view::npos) return;
  if (steps_.size() == kMaxSteps) {
    steps_.clear();
    first_ = nullptr;
  }
  steps_.reserve(kMaxSteps);
  Mark(line);
  Step** place = &first_;
  for (size_t at = 0, closer = 0;;) {
    const size_t value = NextJsonValue(line, at + closer);
    const Kind kind = KindOf(line.substr(value));
    closer = kind == Kind::kString || kind == Kind::kList ? 1 : 0;
    const std::string_view fixed = line.substr(at, value + closer - at);
    const char* json = line.data() + value;
    // A field that took a whole object would be lost in the fixed text.
    if (fixed.size() > Step::kMaxBytes || (!found.empty() && found.front().at < json)) return;
    LogField* field = !found.empty() && found.front().at == json ? found.front().field : nullptr;
    if (field != nullptr) found = found.subspan(1);
    Step* step = FindOrAdd(*place, Step(fixed, kind, field));
    if (step == nullptr || kind == Kind::kEnd) return;
    at = EndOfValue(line, value + closer, kind);
    const std::string_view closers = kind == Kind::kString ? "\""
                                     : kind == Kind::kList ? "]"
                                                           : ",}";
    if (at == line.size() || closers.find(line[at]) == std::string_view::npos) return;
    place = &step->next;
  }
}

JsonShapes::Step* JsonShapes::FindOrAdd(Step*& first, const Step& step) {
  int alternatives = 0;
  for (Step* known = first; known != nullptr; known = known->other, ++alternatives) {
    if (known->size == step.size && known->words == step.words && known->kind == step.kind)
      return known;
  }
  if (alternatives == kMaxAlternatives || steps_.size() == kMaxSteps) return nullptr;
  // The text before a bare value is the start of that before a string, so the longer goes first.
  Step** place = &first;
  while (*place != nullptr && (*place)->size >= step.size) place = &(*place)->other;
  Step& added = steps_.emplace_back(step);
  added.other = std::exchange(*place, &added);
  return &added;
}

}  // namespace driftgate
