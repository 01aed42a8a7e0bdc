#include "lib/intel/network_index.h"

#include <algorithm>

namespace driftgate {

uint32_t& NetworkIndex::Add(const IpAddress& base, size_t prefix_bits, uint32_t number) {
  const IpAddress first = Truncated(base, prefix_bits);
  const auto bits = static_cast<uint8_t>(prefix_bits);
  const auto [entry, is_new] = numbers_.try_emplace({first, bits}, number);
  if (!is_new) return entry->second;
  const bool is_v4 = first.bytes().size() == 4;
  std::vector<uint8_t>& prefixes = is_v4 ? v4_prefixes_ : v6_prefixes_;
  const auto place = std::ranges::lower_bound(prefixes, bits, std::greater());
  if (place == prefixes.end() || *place != bits) prefixes.insert(place, bits);
  if (is_v4) {
    blocks_.resize(size_t{1} << kBlockBits);
    std::fill_n(blocks_.begin() + static_cast<ptrdiff_t>(BlockOf(first)),
                size_t{1} << (kBlockBits - std::min(prefix_bits, kBlockBits)), true);
  }
  return entry->second;
}

}  // namespace driftgate
