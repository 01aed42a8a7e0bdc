#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

namespace driftgate {

using Bytes = std::span<const uint8_t>;

// Fills some of the buffer from a file and says how much: 0 at the end or after an error.
using ReadBytes = std::function<size_t(std::span<char>)>;

inline Bytes BytesOf(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view TextOf(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Numbers in network order. The caller has checked that they lie inside `bytes`.
inline uint16_t Read16(Bytes bytes, size_t at) { return bytes[at] << 8 | bytes[at + 1]; }

inline uint32_t Read32(Bytes bytes, size_t at) {
  return uint32_t{Read16(bytes, at)} << 16 | Read16(bytes, at + 2);
}

// Takes fields off the front of untrusted bytes. Once one does not fit, it and all later ones are
// empty or 0, so a parser need only ask ok() at its end.
class ByteCursor {
 public:
  explicit ByteCursor(Bytes bytes) : rest_(bytes) {}

  Bytes Take(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return rest_ = {};
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }
  uint8_t Take8() { return TakeNumber(1); }
  uint16_t Take16() { return TakeNumber(2); }
  uint32_t Take32() { return TakeNumber(4); }

  bool ok() const { return ok_; }
  Bytes rest() const { return rest_; }

 private:
  uint32_t TakeNumber(size_t size) {
    uint32_t number = 0;
    for (const uint8_t byte : Take(size)) number = number << 8 | byte;
    return number;
  }

  Bytes rest_;
  bool ok_ = true;
};

}  // namespace driftgate
