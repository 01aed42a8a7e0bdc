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
  void Reserve(size_t networks) { numbers_.reserve(networks); }

  // Calls `take` with each one's number, from the narrowest, until it returns true.
  void Find(const IpAddress& address, const auto& take) const {
    const bool is_v4 = address.bytes().size() == 4;
    if (is_v4 && (blocks_.empty() || !blocks_[BlockOf(address)])) return;
    for (const uint8_t bits : is_v4 ? v4_prefixes_ : v6_prefixes_) {
      const auto found = numbers_.find({Truncated(address, bits), bits});
      if (found != numbers_.end() && take(found->second)) return;
    }
  }

 private:
  static constexpr size_t kBlockBits = 24;
  static size_t BlockOf(const IpAddress& v4) {
    return size_t{v4.bytes()[0]} << 16U | size_t{v4.bytes()[1]} << 8U | v4.bytes()[2];
  }

  absl::flat_hash_map<std::pair<IpAddress, uint8_t>, uint32_t> numbers_;
  // The lengths in use, from the longest.
  std::vector<uint8_t> v4_prefixes_;
  std::vector<uint8_t> v6_prefixes_;
  // Whether any network touches each /24, so that most IPv4 addresses cost one bit's test.
  std::vector<bool> blocks_;
};

}  // namespace driftgate
