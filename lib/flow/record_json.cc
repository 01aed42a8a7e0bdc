#include "lib/flow/record_json.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include <fmt/compile.h>

#include "lib/base/enum_name.h"
#include "lib/base/json.h"
#include "lib/flow/community_id.h"

namespace driftgate {
namespace {

// Appends one object, member by member.
class ObjectWriter {
 public:
  explicit ObjectWriter(std::string& text) : text_(text) { text_ += '{'; }
  void Close() { text_ += '}'; }

  template <typename Value>
  void Add(std::string_view key, const Value& value) {
    if (!std::exchange(empty_, false)) text_ += ',';
    Format(FMT_COMPILE("\"{}\":"), key);
    Write(value);
  }

  template <typename Value>
  void Add(std::string_view key, const std::optional<Value>& value) {
    if (value) Add(key, *value);
  }

 private:
  // For what is known to be short.
  template <typename Pattern, typename... Values>
  void Format(const Pattern& pattern, const Values&... values) {
    std::array<char, 64> buffer;
    text_.append(buffer.data(), fmt::format_to(buffer.data(), pattern, values...) - buffer.data());
  }

  void Write(std::integral auto number) { Format(FMT_COMPILE("{}"), number); }

  void Write(double number) {
    if (std::isfinite(number) && number != std::trunc(number))
      return Format(FMT_COMPILE("{}"), number);
    text_ += Dump(number);
  }

  void Write(const std::string& value) {
    const auto is_plain = [](uint8_t c) { return c >= ' ' && c < 0x7f && c != '"' && c != '\\'; };
    if (std::ranges::all_of(value, is_plain)) {
      ((text_ += '"') += value) += '"';
    } else {
      text_ += Dump(value);
    }
  }

  void Write(Time time) {
    const auto day = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date(day);
    const std::chrono::hh_mm_ss clock(time - day);
    Format(FMT_COMPILE("\"{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z\""), int{date.year()},
           unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
           clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
  }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  void Write(Enum value) {
    static const auto names = [] {
      std::vector<std::string> all;
      for (int i = 0; i < google::protobuf::GetEnumDescriptor<Enum>()->value_count(); ++i)
        all.push_back(EnumName(static_cast<Enum>(i)));
      return all;
    }();
    Write(names.at(value));
  }

  std::string& text_;
  bool empty_ = true;
};

void AddRecordMembers(const FlowRecord& record, ObjectWriter& object) {
  if (!record.src_ip.empty()) object.Add("src_ip", record.src_ip.ToString());
  object.Add("src_port", record.src_port);
  if (!record.dest_ip.empty()) object.Add("dest_ip", record.dest_ip.ToString());
  object.Add("dest_port", record.dest_port);
  object.Add("proto", record.proto);
  object.Add("start", record.start);
  object.Add("end", record.end);
  object.Add("packets_fwd", record.packets_fwd);
  object.Add("packets_bwd", record.packets_bwd);
  object.Add("bytes_fwd", record.bytes_fwd);
  object.Add("bytes_bwd", record.bytes_bwd);
  object.Add("community_id", CommunityId(record));
  if (!record.source_id.empty()) object.Add("source_id", record.source_id);
  if (record.label != v1::LABEL_UNSPECIFIED) object.Add("label", record.label);
  if (record.outcome != v1::OUTCOME_UNSPECIFIED) object.Add("outcome", record.outcome);
  if (record.src_local) object.Add("src_local", true);
  if (record.dest_local) object.Add("dest_local", true);
}

}  // namespace

void AppendRecordJson(const FlowRecord& record, std::string& text) {
  ObjectWriter object(text);
  AddRecordMembers(record, object);
  object.Close();
}

void AppendVerdictJson(const FlowRecord& record, double score, bool alert, int64_t model_version,
                       std::string& text, std::string_view reason) {
  ObjectWriter object(text);
  AddRecordMembers(record, object);
  object.Add("score", score);
  object.Add("alert", alert);
  object.Add("model_version", model_version);
  if (!reason.empty()) object.Add("reason", std::string(reason));
  object.Close();
}

}  // namespace driftgate
