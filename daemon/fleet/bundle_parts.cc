#include "daemon/fleet/bundle_parts.h"

#include <absl/strings/escaping.h>

#include "lib/base/codec.h"

namespace driftgate {
namespace {

constexpr size_t kPartBytes = 512 << 10;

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

absl::StatusOr<std::string> DownloadBundle(const NatsBucket& bucket,
                                           const internal::BundleDigest& digest) {
  std::string bytes;
  for (int64_t at = 0; at < digest.model().size_bytes(); at += kPartBytes) {
    ASSIGN_OR_RETURN(const std::optional<NatsBucket::Entry> part,
                     bucket.Get(PartKey(digest.sha256(), at / kPartBytes)));
    if (!part) return InvalidArgument("part {} of its bundle is missing", at / kPartBytes);
    bytes += part->value;
  }
  if (Sha256(bytes) != digest.sha256())
    return InvalidArgument("its bundle is not the one that was signed: it is forged or damaged");
  return bytes;
}

}  // namespace driftgate
