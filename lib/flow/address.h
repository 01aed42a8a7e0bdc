#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace driftgate {

// An IPv4 or IPv6 address, or none.
class IpAddress {
 public:
  IpAddress() = default;
  // 4 or 16 bytes in network order.
  explicit IpAddress(std::span<const uint8_t> bytes) : size_(static_cast<uint8_t>(bytes.size())) {
    if (bytes.size() != 4) {
      std::copy(bytes.begin(), bytes.end(), bytes_.begin());
      return;
    }
    // Written in one piece, because a copy that follows a write of a part has to wait for it.
    using Quads [[gnu::vector_size(16)]] = uint32_t;
    uint32_t first = 0;
    std::memcpy(&first, bytes.data(), sizeof first);
    bytes_ = std::bit_cast<decltype(bytes_)>(Quads{first});
  }

  static std::optional<IpAddress> Parse(std::string_view text);

  bool empty() const { return size_ == 0; }
  std::span<const uint8_t> bytes() const { return {bytes_.data(), size_}; }
  // The bytes, filled up with zeros, for hashing and comparing without a loop.
  std::array<uint64_t, 2> words() const { return std::bit_cast<std::array<uint64_t, 2>>(bytes_); }
  bool is_loopback() const;
  std::string ToString() const;

  auto operator<=>(const IpAddress&) const = default;
  bool operator==(const IpAddress& other) const {
    const auto [a, b] = words();
    const auto [c, d] = other.words();
    return ((a ^ c) | (b ^ d) | (size_ ^ other.size_)) == 0;
  }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const IpAddress& address) {
    return Hash::combine(std::move(hash), address.bytes_, address.size_);
  }

 private:
  std::array<uint8_t, 16> bytes_{};
  uint8_t size_ = 0;
};

struct SocketAddress {
  // "192.0.2.1:2055", "[::]:2055" or "localhost:2055".
  static std::optional<SocketAddress> Parse(std::string_view text);

  IpAddress ip;
  uint16_t port;
};

// A block of addresses.
class Network {
 public:
  // "10.0.0.0/8", "2001:db8::/32", or one address.
  static std::optional<Network> Parse(std::string_view text);

  bool Contains(const IpAddress& address) const {
    const auto [a, b] = base_.words();
    const auto [c, d] = address.words();
    return (((a ^ c) & mask_[0]) | ((b ^ d) & mask_[1])) == 0 &&
           base_.bytes().size() == address.bytes().size();
  }
  // As it was given: its bits after the prefix need not be zero.
  const IpAddress& base() const { return base_; }
  size_t prefix_bits() const { return prefix_bits_; }

 private:
  Network(const IpAddress& base, size_t prefix_bits);

  IpAddress base_;
  size_t prefix_bits_;
  // As IpAddress::words has them.
  std::array<uint64_t, 2> mask_;
};

}  // namespace driftgate
