#pragma once

#include <algorithm>
#include <cstdint>

#include <absl/container/inlined_vector.h>

#include "lib/flow/address.h"

namespace driftgate {

// SplitMix64's finaliser. Stored counts depend on its values.
constexpr uint64_t Mix(uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

inline uint64_t Mix(const IpAddress& address) {
  return Mix(address.words()[0] ^ Mix(address.words()[1]));
}

// Counts distinct values in a kilobyte at most: exactly up to 256, and then to within about 6%. It
// keeps the smallest hashes (Bar-Yossef and colleagues, 2002).
class DistinctCount {
 public:
  // The room for the first few is zeroed, or GCC warns when it is moved.
  DistinctCount() : hashes_(kInline) { hashes_.clear(); }

  static constexpr int64_t kKept = 256;

  // Takes a number or an address. Returns whether it is known to be new.
  bool Add(const auto& value) {
    const auto hash = static_cast<uint32_t>(Mix(value) >> 32);
    if (!exact() && hash >= hashes_.back()) return false;
    const size_t place = PlaceOf(hash);
    if (place < hashes_.size() && hashes_[place] == hash) return false;
    if (!exact()) hashes_.pop_back();
    hashes_.insert(hashes_.begin() + place, hash);
    return true;
  }

  bool exact() const { return std::ssize(hashes_) < kKept; }
  int64_t count() const {
    if (exact()) return std::ssize(hashes_);
    return std::max<int64_t>(kKept, ((kKept - 1) << 32) / (int64_t{hashes_.back()} + 1));
  }

  void Fields(auto& field) { field(hashes_); }

 private:
  static constexpr size_t kInline = 4;

  // A binary search without the branches, which hashes make unpredictable.
  size_t PlaceOf(uint32_t hash) const {
    if (hashes_.empty()) return 0;
    const uint32_t* first = hashes_.data();
    for (size_t size = hashes_.size(); size > 1; size -= size / 2)
      first += first[size / 2 - 1] < hash ? size / 2 : 0;
    return first - hashes_.data() + (*first < hash ? 1 : 0);
  }

  // Ascending.
  absl::InlinedVector<uint32_t, kInline> hashes_;
};

}  // namespace driftgate
