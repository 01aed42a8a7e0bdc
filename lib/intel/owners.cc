#include "lib/intel/owners.h"

#include <sys/mman.h>

#include <maxminddb.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr size_t kMaxOwnersBytes = 512 << 20;
constexpr size_t kMaxOwnerNameBytes = 100;

// A string or a number. Empty if the record has neither under any of the keys.
std::string FieldOf(MMDB_entry_s& record, std::initializer_list<const char*> keys) {
  for (const char* const key : keys) {
    MMDB_entry_data_s field{};
    if (MMDB_get_value(&record, &field, key, nullptr) != MMDB_SUCCESS || !field.has_data) continue;
    if (field.type == MMDB_DATA_TYPE_UINT32) return fmt::format("AS{}", field.uint32);
    if (field.type == MMDB_DATA_TYPE_UTF8_STRING)
      return ValidUtf8({field.utf8_string, std::min<size_t>(field.data_size, kMaxOwnerNameBytes)});
  }
  return "";
}

}  // namespace

absl::StatusOr<Owners> Owners::Open(const std::string& path) {
  // The library maps its file, and would crash if that were overwritten. So it is given a copy.
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxOwnersBytes));
  const File copy(fdopen(memfd_create("owners", MFD_CLOEXEC), "wb"));
  if (!copy || std::fwrite(bytes.data(), 1, bytes.size(), copy.get()) != bytes.size() ||
      std::fflush(copy.get()) != 0)
    return FileError("copy", path);
  auto database = std::make_unique<MMDB_s>();
  const int result = MMDB_open(fmt::format("/proc/self/fd/{}", fileno(copy.get())).c_str(),
                               MMDB_MODE_MMAP, database.get());
  if (result != MMDB_SUCCESS) {
    return InvalidArgument("{} is not an unpacked MaxMind-format file: {}", Printable(path),
                           MMDB_strerror(result));
  }
  Owners owners;
  owners.database_.reset(database.release(), [](MMDB_s* open) {
    MMDB_close(open);
    std::default_delete<MMDB_s>()(open);
  });
  const std::string_view type = owners.database_->metadata.database_type;
  if (type.ends_with("-City") || type.ends_with("-Country")) {
    return InvalidArgument(
        "{} is {}, which names places; use a file of owners, such as GeoLite2-ASN", Printable(path),
        Quote(type));
  }
  return owners;
}

std::string Owners::Of(const IpAddress& address) const {
  if (database_ == nullptr || address.empty()) return "";
  int address_error = 0;
  int error = 0;
  MMDB_lookup_result_s found =
      MMDB_lookup_string(database_.get(), address.ToString().c_str(), &address_error, &error);
  if (address_error != 0 || error != MMDB_SUCCESS || !found.found_entry) return "";
  const std::string name = FieldOf(
      found.entry, {"organization", "autonomous_system_organization", "isp", "as_name", "name"});
  const std::string number = FieldOf(found.entry, {"autonomous_system_number", "asn"});
  return name.empty() || number.empty() ? name + number : fmt::format("{} ({})", name, number);
}

}  // namespace driftgate
