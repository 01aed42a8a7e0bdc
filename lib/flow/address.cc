#include "lib/flow/address.h"

#include <arpa/inet.h>

#include <algorithm>

#include <absl/strings/numbers.h>
#include <fmt/compile.h>

namespace driftgate {

namespace {

// What inet_pton takes for IPv4. The numbers' lengths are unpredictable, so it does not branch on
// them.
bool ParseDottedQuad(std::string_view text, uint32_t& number) {
  if (text.size() < 7) return false;
  const size_t last = text.size() - 1;
  const auto digit = [&](size_t at) -> unsigned { return text[std::min(at, last)] - '0'; };
  size_t at = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i, ++at) {
    const unsigned first = digit(at), second = digit(at + 1), third = digit(at + 2);
    const unsigned has_second = unsigned{second < 10} & unsigned{at + 1 <= last};
    const unsigned has_third = has_second & unsigned{third < 10} & unsigned{at + 2 <= last};
    const unsigned two = first + has_second * (9 * first + second);
    const unsigned value = two + has_third * (9 * two + third);
    at += 1 + has_second + has_third;
    if (first - has_second > 9 - has_second || value > UINT8_MAX) return false;
    if (i < 3 ? at >= last || text[at] != '.' : at != text.size()) return false;
    number = number << 8 | value;
  }
  return true;
}

}  // namespace

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  if (uint32_t number = 0; ParseDottedQuad(text, number))
    return IpAddress(std::bit_cast<std::array<uint8_t, 4>>(htonl(number)));
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size()) return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  const bool v6 = text.find(':') != std::string_view::npos;
  IpAddress address;
  if (inet_pton(v6 ? AF_INET6 : AF_INET, terminated.data(), address.bytes_.data()) != 1) {
    return std::nullopt;
  }
  address.size_ = v6 ? 16 : 4;
  // A program that uses one socket for both versions logs 192.0.2.1 as ::ffff:192.0.2.1.
  const bool is_mapped = v6 && address.words()[0] == 0 && address.bytes_[8] == 0 &&
                         address.bytes_[9] == 0 && address.bytes_[10] == 0xff &&
                         address.bytes_[11] == 0xff;
  return is_mapped ? IpAddress(address.bytes().last(4)) : address;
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
  if (!ip || (host.find(':') != std::string_view::npos) != bracketed ||
      colon == std::string_view::npos ||
      !absl::SimpleAtoi(std::string(text.substr(colon + 1)), &port) || port > UINT16_MAX) {
    return std::nullopt;
  }
  return SocketAddress{*ip, static_cast<uint16_t>(port)};
}

std::optional<Network> Network::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> base = IpAddress::Parse(text.substr(0, slash));
  if (!base) return std::nullopt;
  const size_t all_bits = text.find(':') == std::string_view::npos ? 32 : 128;
  // Those of the prefix that maps IPv4 into IPv6.
  const size_t mapping_bits = all_bits - base->bytes().size() * 8;
  size_t bits = all_bits;
  if (slash != std::string_view::npos &&
      (!absl::SimpleAtoi(std::string(text.substr(slash + 1)), &bits) || bits > all_bits)) {
    return std::nullopt;
  }
  if (bits < mapping_bits) return std::nullopt;
  return Network(*base, bits - mapping_bits);
}

bool Network::Contains(const IpAddress& address) const {
  const auto ours = base_.bytes();
  const auto theirs = address.bytes();
  if (ours.size() != theirs.size()) return false;
  const size_t whole = prefix_bits_ / 8;
  const size_t rest = prefix_bits_ % 8;
  return std::ranges::equal(ours.first(whole), theirs.first(whole)) &&
         (rest == 0 || (ours[whole] ^ theirs[whole]) >> (8 - rest) == 0);
}

}  // namespace driftgate
