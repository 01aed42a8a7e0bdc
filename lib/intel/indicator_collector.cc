#include "lib/intel/indicator_collector.h"

#include <algorithm>
#include <bit>

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"

namespace driftgate {
namespace {

constexpr size_t kMaxProblems = 100;
constexpr size_t kMaxIndicatorNoteBytes = 80;

bool IsHashOrMailbox(std::string_view text) {
  const size_t at = text.find('@');
  if (at != std::string_view::npos) return at > 0 && IndicatorValue::Parse(text.substr(at + 1));
  return text.size() >= 32 && text.size() % 8 == 0 &&
         std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::string ShortNote(std::string_view note) {
  size_t end = std::min(note.size(), kMaxIndicatorNoteBytes);
  while (end > 0 && end < note.size() && (note[end] & 0xc0) == 0x80) --end;
  return ValidUtf8(note.substr(0, end));
}

std::optional<uint64_t> V4Number(std::string_view text) {
  const std::optional<IndicatorValue> value = IndicatorValue::Parse(text);
  if (!value || value->address.bytes().size() != 4 || value->prefix_bits != 32) return std::nullopt;
  uint64_t number = 0;
  for (const uint8_t byte : value->address.bytes()) number = number << 8U | byte;
  return number;
}

IpAddress V4Address(uint64_t number) {
  std::array<uint8_t, 4> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(number >> (24 - 8 * i));
  return IpAddress(bytes);
}

}  // namespace

bool IsNetworkType(std::string_view type) {
  return IsOneOf(type, {"ip-dst", "ip-src", "ip-dst|port", "ip-src|port", "domain", "domain|ip",
                        "hostname", "hostname|port", "url", "intel::addr", "intel::subnet",
                        "intel::domain", "intel::url"});
}

void IndicatorCollector::Add(std::string_view text, const EntryContext& context) {
  if (const std::optional<IndicatorValue> value = IndicatorValue::Parse(text))
    return Add(*value, text, context);
  if (IsHashOrMailbox(text)) return Ignore();
  if (AddRange(text, context)) return;
  const size_t bar = text.find('|');
  const std::optional<IndicatorValue> first =
      bar == std::string_view::npos ? std::nullopt : IndicatorValue::Parse(text.substr(0, bar));
  if (first) {
    Add(*first, text, context);
    if (const auto second = IndicatorValue::Parse(text.substr(bar + 1)))
      Add(*second, text, context);
    return;
  }
  Reject(text,
         std::ranges::all_of(text, absl::ascii_isascii) || text.find(' ') != std::string_view::npos
             ? "is not an address, a network, a domain or a URL"
             : "is not ASCII; write an international domain in its xn-- form",
         context);
}

void IndicatorCollector::Expect(int64_t entries) {
  seen_.reserve(std::min<int64_t>(entries, kMaxIndicators));
}

bool IndicatorCollector::AddRange(std::string_view text, const EntryContext& context) {
  const size_t dash = text.find('-');
  if (dash == std::string_view::npos) return false;
  const std::optional<uint64_t> first = V4Number(text.substr(0, dash));
  const std::optional<uint64_t> last = V4Number(text.substr(dash + 1));
  if (!first || !last || *first > *last) return false;
  std::vector<IndicatorValue> blocks;
  for (uint64_t at = *first; at <= *last;) {
    const uint64_t size = std::bit_floor(*last - at + 1);
    const auto host_bits = static_cast<size_t>(std::countr_zero(at | size));
    blocks.push_back({.address = V4Address(at), .prefix_bits = 32 - host_bits});
    if (const char* const objection = blocks.back().Objection(home_)) {
      Reject(text, objection, context);
      return true;
    }
    at += uint64_t{1} << host_bits;
  }
  for (const IndicatorValue& block : blocks) Add(block, text, context);
  return true;
}

void IndicatorCollector::Add(const IndicatorValue& value, std::string_view text,
                             const EntryContext& context) {
  if (const char* const objection = value.Objection(home_)) return Reject(text, objection, context);
  const size_t hash = absl::HashOf(value.domain, value.address, value.prefix_bits, value.of_url,
                                   context.expire_seconds);
  if (reading_.list.size() > kMaxIndicators || !seen_.insert(hash).second) return;
  entry_.Clear();
  if (value.domain.empty()) {
    entry_.set_address(value.address.bytes().data(), value.address.bytes().size());
    entry_.set_prefix_bits(value.prefix_bits);
  } else {
    entry_.set_domain(value.domain);
  }
  entry_.set_of_url(value.of_url);
  entry_.set_expire_seconds(context.expire_seconds);
  if (!context.note.empty()) entry_.set_note(ShortNote(context.note));
  reading_.list.Add(entry_);
}

void IndicatorCollector::Reject(std::string_view text, std::string_view cause,
                                const EntryContext& context) {
  ++reading_.rejected;
  if (reading_.problems.size() == kMaxProblems) return;
  reading_.problems.push_back(ValidUtf8(fmt::format("{} {}: {}{}", context.unit, context.number,
                                                    text.empty() ? "" : Quote(text) + " ", cause)));
}

absl::StatusOr<IndicatorReading> IndicatorCollector::Finish() {
  if (reading_.list.size() > kMaxIndicators)
    return InvalidArgument("it is over the limit of {} indicators", kMaxIndicators);
  if (reading_.list.size() == 0) {
    std::string why;
    if (reading_.ignored > 0) {
      why = fmt::format("; ignored {} of other types, revoked, or without MISP's to_ids flag",
                        reading_.ignored);
    }
    if (!reading_.problems.empty()) why += "; " + reading_.problems.front();
    return InvalidArgument("it has no usable address, network or domain{}", why);
  }
  return std::move(reading_);
}

}  // namespace driftgate
