// Lists without a header: an indicator on each line, hosts files, and the domain rules of ad
// blockers.

#include <bit>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"
#include "lib/ingest/tables/csv_rows.h"
#include "lib/intel/indicator_collector.h"
#include "lib/intel/text_lines.h"

namespace driftgate {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Removes what comes before the first of `separators` from `text`, and returns it bare.
std::string_view TakeField(std::string_view& text, std::string_view separators) {
  const size_t end = std::min(text.find_first_of(separators), text.size());
  std::string_view field = Trim(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  if (field.starts_with('"') || field.starts_with('\'')) field.remove_prefix(1);
  if (field.ends_with('"') || field.ends_with('\'')) field.remove_suffix(1);
  return Trim(field);
}

bool AddHostsLine(std::string_view line, const EntryContext& context,
                  IndicatorCollector& collector) {
  if (!IsOneOf(TakeField(line, " \t"),
               {"0.0.0.0", "127.0.0.1", "127.0.1.1", "::", "::1", "ff00::0", "ff02::1", "ff02::2",
                "ff02::3", "fe80::1%lo0", "fe00::0", "255.255.255.255"}) ||
      Trim(line).empty())
    return false;
  while (!line.empty()) {
    const std::string_view name = TakeField(line, " \t");
    // Every such file begins with the machine's own names.
    if (name.find('.') != kNowhere && !IsOneOf(name, {"localhost.localdomain", "0.0.0.0"}))
      collector.Add(name, context);
  }
  return true;
}

// "192.0.2.3 - 192.0.2.9", a block's two ends as DShield has them, or a network and its mask.
bool AddBlock(std::string_view line, const EntryContext& context, IndicatorCollector& collector) {
  constexpr std::string_view kBetween = " \t,;|";
  const std::string_view first = TakeField(line, kBetween);
  line = Trim(line);
  const bool dashed = line.starts_with("- ");
  if (dashed) line = Trim(line.substr(1));
  const std::string_view second = TakeField(line, kBetween);
  const std::optional<IpAddress> other = IpAddress::Parse(second);
  if (!other || !IpAddress::Parse(first)) return false;
  if (second.starts_with("255.")) {
    collector.Add(fmt::format("{}/{}", first, std::popcount(other->words()[0])), context);
  } else if (dashed || (first.ends_with(".0") && second.ends_with(".255"))) {
    collector.Add(fmt::format("{}-{}", first, second), context);
  } else {
    return false;
  }
  return true;
}

// Takes the first cell that begins with an indicator, and those of its sort that follow at once.
// What else the line has describes it, and may name innocent hosts.
bool AddCells(std::string_view line, const EntryContext& context, IndicatorCollector& collector) {
  std::optional<IndicatorValue> first;
  while (!line.empty()) {
    for (std::string_view cell = TakeField(line, kSeparators); !cell.empty();) {
      const std::string_view word = TakeField(cell, " ");
      if (word.empty()) continue;
      const std::optional<IndicatorValue> value = IndicatorValue::Parse(word);
      if (first && (!value || value->of_url || value->domain.empty() != first->domain.empty()))
        return true;
      // What describes a mistyped address must not be taken in its place.
      if (!value && std::ranges::count(word, '.') >= 3) return false;
      if (!value) break;
      collector.Add(*value, word, context);
      if (word.find('/') != kNowhere && !value->domain.empty()) return true;
      first = value;
    }
  }
  return first.has_value();
}

void AddLine(std::string_view line, EntryContext context, IndicatorCollector& collector) {
  if (line.substr(0, 1).find_first_of("#;!") == 0 || line.starts_with("//") ||
      line.starts_with("```") || line.starts_with("[Adblock") ||
      line.find_first_not_of(",;\t|\" ") == kNowhere)
    return;
  if (const size_t mark = line.find('#'); mark != kNowhere) {
    // An ad blocker's rule that hides part of a page.
    if (!absl::ascii_isspace(line[mark - 1]) && line.substr(mark + 1).find_first_of("#@?$") == 0)
      return collector.Ignore();
    context.note = Trim(line.substr(mark + 1));
    line = Trim(line.substr(0, mark));
  }
  if (line.starts_with("@@")) return collector.Ignore();
  if (line.starts_with("||")) return collector.Add(line.substr(2, line.find('^') - 2), context);
  if (line.starts_with("- ") || line.starts_with("* ")) line.remove_prefix(2);
  const auto divides = [](char c) { return c <= '"' || c == ',' || c == ';' || c == '|'; };
  if (std::ranges::none_of(line, divides)) return collector.Add(line, context);
  if (AddHostsLine(line, context, collector) || AddBlock(line, context, collector) ||
      AddCells(line, context, collector))
    return;
  collector.Add(TakeField(line, kSeparators), context);
}

}  // namespace

void CollectFromText(std::string_view text, IndicatorCollector& collector, int64_t first_line) {
  collector.SetFormat("text");
  collector.Expect(std::ranges::count(text, '\n'));
  for (int64_t number = first_line; !text.empty(); ++number) {
    std::string_view line = TakeAnyLine(text);
    // Where files were joined.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    AddLine(Trim(line), {.unit = "line", .number = number}, collector);
  }
}

}  // namespace driftgate
