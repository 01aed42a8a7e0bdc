#pragma once

#include <memory>
#include <string>

#include "lib/base/status.h"
#include "lib/flow/address.h"

struct MMDB_s;  // NOLINT(readability-identifier-naming): libmaxminddb's name.

namespace driftgate {

// Who holds each address, from a MaxMind-format file: `network.owners`. Thread-safe.
class Owners {
 public:
  // One that knows nobody.
  Owners() = default;
  static absl::StatusOr<Owners> Open(const std::string& path);

  // "Example Hosting (AS64500)". Empty if it is not known.
  std::string Of(const IpAddress& address) const;

 private:
  std::shared_ptr<MMDB_s> database_;
};

}  // namespace driftgate
