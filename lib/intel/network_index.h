#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/flow/home_networks.h"

namespace driftgate {

// Finds the networks that hold an address. Each has a number, which is its owner's business.
class NetworkIndex {
 public:
  // The network's number, which is `number` if the network is new. It holds until the next call.
  uint32_t& Add(const IpAddress& base, size_t prefix_bits, uint32_t number);
  void Reserve(size_t networks) { v4_hosts_.reserve(networks); }

  // Calls `take` with each one's number, from the narrowest, until it returns true.
  void Find(const IpAddress& address, const auto& take) const {
    const bool is_v4 = address.bytes().size() == 4;
    if (is_v4) {
      if (blocks_.empty() || !blocks_[V4Bits(address) >> kBlockHostBits]) return;
      const auto host = v4_hosts_.find(V4Bits(address));
      if (host != v4_hosts_.end() && take(host->second)) return;
    }
    for (const uint8_t bits : is_v4 ? v4_prefixes_ : v6_prefixes_) {
      const auto found = others_.find({Truncated(address, bits), bits});
      if (found != others_.end() && take(found->second)) return;
    }
  }

 private:
  static constexpr size_t kBlockHostBits = 10;
  static uint32_t V4Bits(const IpAddress& v4) {
    uint32_t bits = 0;
    for (const uint8_t byte : v4.bytes().first<4>()) bits = bits << 8U | byte;
    return bits;
  }

  // Most entries are single IPv4 addresses, which take a third of the room here.
  absl::flat_hash_map<uint32_t, uint32_t> v4_hosts_;
  absl::flat_hash_map<std::pair<IpAddress, uint8_t>, uint32_t> others_;
  // The lengths in `others_`, from the longest.
  std::vector<uint8_t> v4_prefixes_;
  std::vector<uint8_t> v6_prefixes_;
  // Whether any network touches each /22, so that most IPv4 addresses cost one bit's test.
  std::vector<bool> blocks_;
};

}  // namespace driftgate
