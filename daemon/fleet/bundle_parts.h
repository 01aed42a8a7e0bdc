// A bundle may be larger than a message, so the bucket holds it in parts, under its digest.
#pragma once

#include <string>
#include <string_view>

#include "lib/fleet/nats.h"

namespace driftgate {

absl::Status UploadBundle(const NatsBucket& bucket, const std::string& sha256,
                          std::string_view bytes);
absl::Status PurgeBundle(const NatsBucket& bucket, const std::string& sha256);

// Adds parts to `bytes` until they are the whole bundle. Fails with DeadlineExceeded if that takes
// more than a moment: call it again with the same `bytes`, as after a failure of NATS. Fails with
// InvalidArgument unless the parts make up the very bytes that `sha256` names.
absl::Status ContinueDownload(const NatsBucket& bucket, const std::string& sha256, size_t size,
                              std::string& bytes);

}  // namespace driftgate
