// A conn log's columns as a table under a plain header, as a spreadsheet or pandas saves them. Each
// row is handed to the reader of Zeek's own TSV.
#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/tables/table.h"

namespace driftgate {

namespace {

class ZeekTableParser final : public RowParser {
 public:
  explicit ZeekTableParser(std::unique_ptr<LineParser> zeek) : zeek_(std::move(zeek)) {}

  const v1::FeatureSchema& schema() const override { return zeek_->schema(); }

  absl::Status Parse(Cells cells, int64_t row, int64_t /*ordinal*/, FlowBatch& batch) override {
    line_.clear();
    for (const std::string_view cell : cells)
      line_.append(cell.empty() ? "-" : cell).push_back('\t');
    const size_t size = line_.size();
    line_.resize(size + kLinePadding);
    return zeek_->Parse({line_.data(), size}, row, batch);
  }

 private:
  std::unique_ptr<LineParser> zeek_;
  std::string line_;
};

bool LooksLikeZeekTable(std::string_view head) {
  const absl::StatusOr<TableLayout> table = FindHeader(head);
  if (!table.ok() || table->names.front().starts_with("#fields")) return false;
  const auto folded = [](std::string_view name) {
    std::string letters = FoldName(name);
    std::erase(letters, '.');
    return letters;
  };
  return std::ranges::all_of(
      std::array{"ts", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "duration",
                 "orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes"},
      [&](const char* name) { return std::ranges::count(table->names, folded(name), folded) > 0; });
}

absl::StatusOr<std::unique_ptr<TableReader>> OpenZeekTable(std::string_view head,
                                                           const std::string& file,
                                                           ReadContext& context) {
  ASSIGN_OR_RETURN(TableLayout table, FindHeader(head));
  const std::string header = "#fields\t" + absl::StrJoin(table.names, "\t");
  ASSIGN_OR_RETURN(auto zeek, ZeekFormat().open_log(header, file, context));
  // A table's reader holds no row back.
  zeek->ListOpenConnections();
  FlowBatch none(zeek->schema());
  RETURN_IF_ERROR(zeek->Parse(header, table.header_row, none));
  return std::make_unique<TableReader>(std::move(table),
                                       std::make_unique<ZeekTableParser>(std::move(zeek)),
                                       RowReporter(context, file, "row"));
}

}  // namespace

Format ZeekTableFormat() {
  return {.name = "zeek-table", .recognises = LooksLikeZeekTable, .open_table = OpenZeekTable};
}

}  // namespace driftgate
