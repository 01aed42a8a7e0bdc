// Lists under a header: CSV, MISP's CSV export and Zeek's intel format.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"
#include "lib/intel/header_row.h"
#include "lib/intel/indicator_collector.h"

namespace driftgate {
namespace {

// Beside an address or a domain, a URL is likely to lead to a report.
std::vector<size_t> IndicatorColumns(const HeaderRow& header) {
  if (const auto one = header.Column({"indicator", "indicators", "indicatorvalue", "ioc", "iocs",
                                      "iocvalue", "observable", "observablevalue", "value"}))
    return {*one};
  std::vector<size_t> columns = header.Columns(
      {"ip", "ips", "ipaddress", "ipv4", "ipv6", "address", "dstip", "destip", "destinationip",
       "ipdst", "cidr", "network", "subnet", "domain", "domains", "domainname", "fqdn"});
  if (columns.empty()) columns = header.Columns({"host", "hostname", "srcip", "sourceip", "ipsrc"});
  return columns.empty() ? header.Columns({"url", "urls"}) : columns;
}

bool HeadsIndicators(const HeaderRow& header) { return !IndicatorColumns(header).empty(); }

// In a table of nobody's standard, a type may as well be "botnet".
bool NamesOtherThing(std::string_view type) {
  const std::string name = FoldName(type);
  return std::ranges::any_of(std::array{"hash", "md5", "sha1", "sha256", "file", "email", "mutex",
                                        "regkey", "registry", "cve", "yara", "ja3"},
                             [&](const char* word) { return name.starts_with(word); });
}

class IndicatorRows {
 public:
  IndicatorRows(const HeaderRow& header, IndicatorCollector& collector)
      : collector_(collector),
        values_(IndicatorColumns(header)),
        type_(header.Column({"indicatortype", "ioctype", "type"})),
        to_ids_(header.Column({"toids"})),
        note_(header.Column({"metadesc", "description", "comment", "malwareprintable", "malware",
                             "threat", "note", "notes", "metasource"})),
        expiry_(header.Column({"expires", "expiry", "expiration", "expirationdate", "expirydate",
                               "expiresat", "validuntil"})),
        is_zeek_(header.Column({"metasource"})),
        times_(TimeParser::Create("auto", "UTC").value()) {
    collector.SetFormat(is_zeek_ ? "zeek" : (to_ids_ ? "misp" : "csv"));
  }

  void Add(Cells cells, int64_t row) {
    EntryContext context{.unit = "row", .number = row, .note = HeaderRow::Cell(cells, note_)};
    const std::string_view type = HeaderRow::Cell(cells, type_);
    const bool is_other =
        (is_zeek_ || to_ids_) && !type.empty() ? !IsNetworkType(type) : NamesOtherThing(type);
    if (is_other || IsOneOf(HeaderRow::Cell(cells, to_ids_), {"0", "false"}))
      return collector_.Ignore();
    if (!ReadExpiry(HeaderRow::Cell(cells, expiry_), context)) return;
    bool has_value = false;
    for (const size_t column : values_) {
      const std::string_view value = HeaderRow::Cell(cells, column);
      if (!value.empty()) collector_.Add(value, context);
      has_value |= !value.empty();
    }
    if (!has_value) collector_.Reject("", "it has no indicator", context);
  }

 private:
  bool ReadExpiry(std::string_view cell, EntryContext& context) {
    if (cell.empty() || IsOneOf(cell, {"never"})) return true;
    absl::StatusOr<std::optional<Time>> time = times_.Parse(cell, '.');
    // A date alone holds for the whole of its day.
    if (time.ok() && !*time) time = times_.Parse(fmt::format("{} 23:59:59", cell), '.');
    if (!time.ok() || !*time) {
      collector_.Reject(cell, "is no clear expiry; write it as 2031-12-24", context);
      return false;
    }
    context.expire_seconds = std::max<int64_t>(ToProto(**time).seconds(), 1);
    return true;
  }

  IndicatorCollector& collector_;
  const std::vector<size_t> values_;
  const std::optional<size_t> type_;
  const std::optional<size_t> to_ids_;
  const std::optional<size_t> note_;
  const std::optional<size_t> expiry_;
  const bool is_zeek_;
  TimeParser times_;
};

}  // namespace

bool CollectFromTable(std::string_view text, IndicatorCollector& collector) {
  const std::optional<HeaderRow> header = HeaderRow::Find(text, HeadsIndicators);
  if (!header) return false;
  if (header->names.size() == 1) {
    CollectFromText(header->below, collector, header->line + 1);
    return true;
  }
  IndicatorRows rows(*header, collector);
  int64_t last = header->line;
  const absl::Status read =
      header->ForEachRow([&](Cells cells, int64_t row) { rows.Add(cells, last = row); });
  if (!read.ok()) {
    collector.Reject("", "nothing from here on could be read: " + MessageOf(read),
                     {.unit = "row", .number = last + 1});
  }
  return true;
}

}  // namespace driftgate
