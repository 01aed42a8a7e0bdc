// What every TCP listener has in common.
#pragma once

#include <string>
#include <string_view>

#include <boost/asio/ip/tcp.hpp>

#include "lib/config/settings.h"

namespace driftgate {

// "127.0.0.1:8440", "[::]:8440" or "localhost:8440", as the setting `key` has it. Tokens must not
// cross a network in the clear, so without TLS only a loopback address is taken.
absl::StatusOr<boost::asio::ip::tcp::endpoint> ParseListenAddress(std::string_view key,
                                                                  const std::string& text,
                                                                  const TlsOptions& tls);
std::string ToString(const boost::asio::ip::tcp::endpoint& address);

// In PEM. All are empty if there is no TLS.
struct TlsFiles {
  bool operator==(const TlsFiles&) const = default;

  std::string certificate;
  std::string key;
  std::string client_ca;
};

// Refuses files that hold something else, and a key that is not the certificate's.
absl::StatusOr<TlsFiles> LoadTls(const TlsOptions& options);

}  // namespace driftgate
