#include "lib/flow/address.h"

#include <arpa/inet.h>

#include <algorithm>

#include <absl/strings/numbers.h>
#include <fmt/compile.h>

namespace driftgate {

namespace {

// An IPv4 address in mapped form, ::ffff:a.b.c.d, begins with these bytes.
constexpr std::array<uint8_t, 12> kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool IsWrittenAsIpv6(std::string_view text) { return text.find(':') != std::string_view::npos; }

}  // namespace

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size()) return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  const bool v6 = IsWrittenAsIpv6(text);
  std::array<uint8_t, 16> buffer{};
  if (inet_pton(v6 ? AF_INET6 : AF_INET, terminated.data(), buffer.data()) != 1)
    return std::nullopt;
  const std::span<const uint8_t> bytes = buffer;
  if (!v6) return IpAddress(bytes.first(4));
  const bool mapped = std::ranges::equal(bytes.first(kMappedPrefix.size()), kMappedPrefix);
  return IpAddress(mapped ? bytes.last(4) : bytes);
}

std::string IpAddress::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (size_ == 4)
    fmt::format_to(text.data(), FMT_COMPILE("{}.{}.{}.{}"), bytes_[0], bytes_[1], bytes_[2],
                   bytes_[3]);
  if (size_ == 16) inet_ntop(AF_INET6, bytes_.data(), text.data(), text.size());
  return text.data();
}

bool IpAddress::is_loopback() const {
  return size_ == 4 ? bytes_[0] == 127 : *this == Parse("::1");
}

std::optional<SocketAddress> SocketAddress::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const std::optional<IpAddress> ip = IpAddress::Parse(host == "localhost" ? "127.0.0.1" : host);
  uint32_t port = 0;
  if (!ip || IsWrittenAsIpv6(host) != bracketed || colon == std::string_view::npos ||
      !absl::SimpleAtoi(std::string(text.substr(colon + 1)), &port) || port > UINT16_MAX) {
    return std::nullopt;
  }
  return SocketAddress{*ip, static_cast<uint16_t>(port)};
}

std::optional<Network> Network::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> base = IpAddress::Parse(text.substr(0, slash));
  if (!base) return std::nullopt;
  const size_t all_bits = IsWrittenAsIpv6(text) ? 128 : 32;
  size_t bits = all_bits;
  if (slash != std::string_view::npos &&
      (!absl::SimpleAtoi(std::string(text.substr(slash + 1)), &bits) || bits > all_bits)) {
    return std::nullopt;
  }
  // ::ffff:10.0.0.0/104 is 10.0.0.0/8.
  const size_t mapping_bits = all_bits - 8 * base->bytes().size();
  if (bits < mapping_bits) return std::nullopt;
  return Network(*base, bits - mapping_bits);
}

Network::Network(const IpAddress& base, size_t prefix_bits)
    : base_(base), prefix_bits_(prefix_bits) {
  std::array<uint8_t, 16> mask{};
  for (size_t bit = 0; bit < prefix_bits; ++bit) mask[bit / 8] |= 0x80 >> bit % 8;
  mask_ = std::bit_cast<decltype(mask_)>(mask);
}

}  // namespace driftgate
