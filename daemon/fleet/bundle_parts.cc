#include "daemon/fleet/bundle_parts.h"

#include <absl/strings/escaping.h>

#include "lib/base/codec.h"

namespace driftgate {
namespace {

constexpr size_t kPartBytes = 512 << 10;
constexpr auto kDownloadTurn = std::chrono::seconds(2);

template <typename Part>
std::string PartKey(const std::string& sha256, Part part) {
  return fmt::format("bundle.{}.{}", absl::BytesToHexString(sha256), part);
}

}  // namespace

absl::Status UploadBundle(const NatsBucket& bucket, const std::string& sha256,
                          std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kPartBytes)
    RETURN_IF_ERROR(bucket.Put(PartKey(sha256, at / kPartBytes), bytes.substr(at, kPartBytes)));
  return absl::OkStatus();
}

absl::Status PurgeBundle(const NatsBucket& bucket, const std::string& sha256) {
  return bucket.Purge(PartKey(sha256, "*"));
}

absl::Status ContinueDownload(const NatsBucket& bucket, const std::string& sha256, size_t size,
                              std::string& bytes) {
  const auto turn_ends = std::chrono::steady_clock::now() + kDownloadTurn;
  const absl::StatusOr<NatsBucket> parts = bucket.ForValuesOf(kPartBytes);
  if (!parts.ok()) return absl::UnavailableError(parts.status().message());
  for (const size_t before = bytes.size(); bytes.size() < size;) {
    if (bytes.size() > before && std::chrono::steady_clock::now() > turn_ends)
      return absl::DeadlineExceededError("its bundle is on its way");
    const size_t number = bytes.size() / kPartBytes;
    ASSIGN_OR_RETURN(const std::optional<NatsBucket::Entry> part,
                     parts->Get(PartKey(sha256, number)));
    if (!part) return InvalidArgument("part {} of its bundle is missing", number);
    bytes += part->value;
    if (part->value.size() != kPartBytes) break;
  }
  if (Sha256(bytes) != sha256)
    return InvalidArgument("its bundle is not the one that was signed: it is forged or damaged");
  return absl::OkStatus();
}

}  // namespace driftgate
