#include "lib/intel/network_index.h"

#include <algorithm>

namespace driftgate {

uint32_t& NetworkIndex::Add(const IpAddress& base, size_t prefix_bits, uint32_t number) {
  const bool is_v4 = base.bytes().size() == 4;
  if (is_v4 && blocks_.empty()) blocks_.resize(size_t{1} << (32 - kBlockHostBits));
  if (is_v4 && prefix_bits == 32) {
    blocks_[V4Bits(base) >> kBlockHostBits] = true;
    return v4_hosts_.try_emplace(V4Bits(base), number).first->second;
  }
  const IpAddress first = Truncated(base, prefix_bits);
  const auto bits = static_cast<uint8_t>(prefix_bits);
  const auto [entry, is_new] = others_.try_emplace({first, bits}, number);
  if (!is_new) return entry->second;
  std::vector<uint8_t>& prefixes = is_v4 ? v4_prefixes_ : v6_prefixes_;
  const auto place = std::ranges::lower_bound(prefixes, bits, std::greater());
  if (place == prefixes.end() || *place != bits) prefixes.insert(place, bits);
  if (is_v4) {
    std::fill_n(blocks_.begin() + (V4Bits(first) >> kBlockHostBits),
                size_t{1} << (std::max(32 - prefix_bits, kBlockHostBits) - kBlockHostBits), true);
  }
  return entry->second;
}

}  // namespace driftgate
