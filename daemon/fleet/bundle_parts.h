// A bundle may be larger than a message, so the bucket holds it in parts, under its digest.
#pragma once

#include <string>
#include <string_view>

#include "driftgate/internal/fleet.pb.h"
#include "lib/fleet/nats.h"

namespace driftgate {

absl::Status UploadBundle(const NatsBucket& bucket, const std::string& sha256,
                          std::string_view bytes);
absl::Status PurgeBundle(const NatsBucket& bucket, const std::string& sha256);

// Fails with InvalidArgument unless the parts make up the very bytes that `digest` names.
absl::StatusOr<std::string> DownloadBundle(const NatsBucket& bucket,
                                           const internal::BundleDigest& digest);

}  // namespace driftgate
