#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/intel/network_index.h"

namespace driftgate {

// What a host is there to do. lib/detect/excuses.cc says what each explains.
enum class HostRole : uint8_t { kScanner, kMonitor, kAdmin, kResolver, kProxy, kMail, kBackup };

// The site's own names and roles for hosts and networks: `network.assets`. Immutable.
class Assets {
 public:
  // `text` is a table with the columns address, name and role. Bad rows are passed over, and named
  // in `warnings`.
  static absl::StatusOr<Assets> Parse(std::string_view text, std::vector<std::string>& warnings);

  // That of the narrowest row that has one. Empty if none has.
  std::string_view NameOf(const IpAddress& address) const;
  // By any row that holds the address.
  bool HasRole(const IpAddress& address, HostRole role) const;

 private:
  struct Asset {
    std::string name;
    // A bit for each.
    unsigned roles = 0;
  };

  void Add(std::string_view addresses, std::string_view name, std::string_view roles,
           std::vector<std::string>& problems);

  std::vector<Asset> assets_;
  NetworkIndex index_;
};

}  // namespace driftgate
