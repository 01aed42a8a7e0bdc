#include "lib/ingest/formats/json_line.h"

#include <algorithm>
#include <array>
#include <vector>

#include <simdjson.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/json_shapes.h"
#include "lib/ingest/lines.h"
#include "lib/ingest/tables/csv_rows.h"

namespace driftgate {

// The keys that are wanted in one object. Most others are ruled out by their length alone.
class JsonKeys {
 public:
  struct Key {
    std::string name;
    LogField* field = nullptr;
    std::unique_ptr<JsonKeys> inside;
  };

  const Key* Find(std::string_view name) const {
    const std::vector<Key>& keys = by_length_[name.size() % by_length_.size()];
    const auto found = std::ranges::find(keys, name, &Key::name);
    return found == keys.end() ? nullptr : &*found;
  }

  Key& Add(std::string_view name) {
    std::vector<Key>& keys = by_length_[name.size() % by_length_.size()];
    const auto found = std::ranges::find(keys, name, &Key::name);
    return found == keys.end() ? keys.emplace_back(Key{std::string(name)}) : *found;
  }

  void AddPath(std::string_view path, LogField& field) {
    Add(path).field = &field;
    const size_t dot = path.find('.');
    if (dot == std::string_view::npos) return;
    Add(std::string(path).replace(dot, 1, "_")).field = &field;
    std::unique_ptr<JsonKeys>& inside = Add(path.substr(0, dot)).inside;
    if (!inside) inside = std::make_unique<JsonKeys>();
    inside->AddPath(path.substr(dot + 1), field);
  }

 private:
  std::array<std::vector<Key>, 32> by_length_;
};

namespace {

namespace ondemand = simdjson::ondemand;

static_assert(kLinePadding >= simdjson::SIMDJSON_PADDING && kLinePadding >= kMarkPadding);

simdjson::error_code ReadJsonText(ondemand::value value, ondemand::json_type type,
                                  std::string_view& text) {
  if (type == ondemand::json_type::string) {
    SIMDJSON_TRY(value.get_string().get(text));
  } else if (type == ondemand::json_type::array) {
    ondemand::array array;
    SIMDJSON_TRY(value.get_array().get(array));
    SIMDJSON_TRY(array.raw_json().get(text));
  } else {
    text = value.raw_json_token();
  }
  text = Trim(text);
  return simdjson::SUCCESS;
}

simdjson::error_code ReadJsonObject(ondemand::object object, const JsonKeys& keys,
                                    std::vector<JsonShapes::Found>& found) {
  for (auto member : object) {
    std::string_view name;
    SIMDJSON_TRY(member.unescaped_key().get(name));
    const JsonKeys::Key* key = keys.Find(name);
    if (key == nullptr) continue;
    ondemand::value value;
    auto type = ondemand::json_type::null;
    SIMDJSON_TRY(member.value().get(value));
    SIMDJSON_TRY(value.type().get(type));
    if (type == ondemand::json_type::object && key->inside) {
      ondemand::object inner;
      SIMDJSON_TRY(value.get_object().get(inner));
      SIMDJSON_TRY(ReadJsonObject(inner, *key->inside, found));
    } else if (key->field != nullptr) {
      found.push_back({&value.raw_json_token().front(), key->field});
      SIMDJSON_TRY(ReadJsonText(value, type, key->field->text));
    }
  }
  return simdjson::SUCCESS;
}

// The first few lines that are not blank.
std::vector<std::string_view> FirstLines(std::string_view head) {
  std::vector<std::string_view> lines;
  while (!head.empty() && lines.size() < 5) {
    if (const std::string_view line = Trim(TakeLine(head)); !line.empty()) lines.push_back(line);
  }
  return lines;
}

// Syslog puts a time, a host and a program before each message.
std::string_view WithoutPrefix(std::string_view line) {
  const size_t object = line.starts_with('{') ? 0 : std::min(line.find("{\""), line.find("{ \""));
  return object == std::string_view::npos ? line : line.substr(object);
}

}  // namespace

bool HasJsonKey(std::string_view head, std::string_view key) {
  const std::string quoted = fmt::format("\"{}\"", key);
  if (LooksLikeJson(head)) return head.find(quoted) != std::string_view::npos;
  const size_t at = head.find(quoted + ":");
  if (at == std::string_view::npos) return false;
  head.remove_prefix(head.rfind('\n', at) + 1);
  const std::string_view object = WithoutPrefix(Trim(TakeLine(head)));
  return object.starts_with('{') && object.ends_with('}');
}

bool LooksLikeJson(std::string_view head) {
  return std::ranges::any_of(FirstLines(head), [](std::string_view line) {
    return line.starts_with('{') || line.starts_with("[{") || line == "[";
  });
}

bool IsJsonDocument(std::string_view head) {
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  return head.starts_with("[{") || head.starts_with("{\"records\"");
}

size_t EndOfJsonString(std::string_view text, size_t quote) {
  for (size_t at = quote + 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"' || text[at] == '\n') return at;
  }
  return std::string_view::npos;
}

absl::Status RequireJsonLines(std::string_view head) {
  const std::vector<std::string_view> lines = FirstLines(head);
  if (lines.empty()) return absl::OkStatus();
  if (lines[0].starts_with("[{") || lines[0] == "[")
    return InvalidArgument("it is a JSON array, not one object to a line; use jq -c '.[]'");
  if (lines[0] == "{")
    return InvalidArgument("its JSON objects span lines; put each on one with jq -c .");
  return absl::OkStatus();
}

class JsonLine::Reader {
 public:
  explicit Reader(std::span<LogField> fields) : fields_(fields) {
    for (LogField& field : fields) {
      keys_.AddPath(field.name, field);
    }
  }

  bool Read(std::string_view line) {
    ClearFields();
    if (shapes_.Read(line)) return true;
    ClearFields();
    if (!Parse(line)) return false;
    shapes_.Learn(line, found_);
    return true;
  }

  std::vector<std::string> StringsIn(std::string_view array, std::string_view key) {
    std::vector<std::string> strings;
    simdjson::dom::array elements;
    array = array.substr(0, array.rfind(']') + 1);
    if (array.empty() || lists_.parse(array.data(), array.size()).get(elements)) return strings;
    for (const simdjson::dom::element element : elements) {
      std::string_view text;
      if (!(key.empty() ? element.get(text) : element[key].get(text))) strings.emplace_back(text);
    }
    return strings;
  }

 private:
  void ClearFields() {
    for (LogField& field : fields_) field.text = {};
  }

  bool Parse(std::string_view line) {
    found_.clear();
    ondemand::document document;
    ondemand::object object;
    return parser_.iterate(line, line.size() + kLinePadding).get(document) == simdjson::SUCCESS &&
           document.get_object().get(object) == simdjson::SUCCESS &&
           ReadJsonObject(object, keys_, found_) == simdjson::SUCCESS &&
           document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  }

  std::span<LogField> fields_;
  JsonKeys keys_;
  ondemand::parser parser_;
  simdjson::dom::parser lists_;
  std::vector<JsonShapes::Found> found_;
  JsonShapes shapes_;
};

JsonLine::JsonLine(std::span<LogField> fields) : reader_(std::make_unique<Reader>(fields)) {}

JsonLine::~JsonLine() = default;

std::vector<std::string> JsonLine::StringsIn(const LogField& array, std::string_view key) {
  return reader_->StringsIn(array.text, key);
}

bool JsonLine::Read(std::string_view line, RowReporter& rows) {
  if (reader_->Read(WithoutPrefix(line))) return true;
  rows.Skip("bad_json", [&] { return Quote(line) + " is not one whole JSON object in UTF-8"; });
  return false;
}

}  // namespace driftgate
