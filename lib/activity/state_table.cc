#include "lib/activity/state_table.h"

#include "lib/activity/distinct_count.h"
#include "lib/base/codec.h"

namespace driftgate {
namespace {

constexpr uint32_t kStateRecordFormat = 1;
constexpr int kEntriesPerRecord = 4096;
constexpr size_t kMaxRecordBytes = 64 << 20;

}  // namespace

uint64_t StateKey::Fingerprint() const {
  return Mix(Mix(Mix(Mix(client)) ^ Mix(server) ^ name) ^ (port << 8U | proto));
}

void StateTables::Add(const std::string& name, Table& table) {
  Require(tables_.emplace(name, &table).second, "each table has a name of its own");
}

std::vector<std::string> StateTables::Save(bool whole) {
  std::vector<std::string> records;
  internal::StateRecord record;
  record.set_format_version(kStateRecordFormat);
  const auto finish_record = [&] {
    if (!record.entries().empty()) records.push_back(Compress(record.SerializeAsString()));
    record.clear_entries();
  };
  internal::StateEntry entry;
  for (const auto& [name, table] : tables_) {
    record.set_table(name);
    table->Save(whole, entry, [&] {
      entry.SerializeToString(record.add_entries());
      if (record.entries_size() == kEntriesPerRecord) finish_record();
    });
    finish_record();
  }
  return records;
}

absl::Status StateTables::Restore(std::string_view bytes) {
  const absl::StatusOr<std::string> plain = Decompress(bytes, kMaxRecordBytes);
  internal::StateRecord record;
  if (!plain.ok() || !record.ParseFromString(*plain))
    return DataLoss("a stored record of activities is damaged");
  if (record.format_version() > kStateRecordFormat) {
    return FailedPrecondition(
        "the stored activities have format {} and this release reads up to {}; upgrade driftgate",
        record.format_version(), kStateRecordFormat);
  }
  const auto table = tables_.find(record.table());
  if (table == tables_.end()) return absl::OkStatus();
  internal::StateEntry entry;
  for (const std::string& packed : record.entries()) {
    if (!entry.ParseFromString(packed)) return DataLoss("a stored activity is damaged");
    table->second->Restore(entry);
  }
  return absl::OkStatus();
}

}  // namespace driftgate
