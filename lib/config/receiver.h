// Where alerts go over the network. An entry of `alerts.webhooks` or `alerts.syslog_servers` is a
// URL and then options, as in "https://example.org/hook format=slack severity=high".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace driftgate {

struct Receiver {
  enum class Kind : uint8_t { kWebhook, kSyslogServer };

  // A webhook's URL is a secret, so no error repeats any part of `entry`.
  static absl::StatusOr<Receiver> Parse(Kind kind, std::string_view entry);
  static absl::StatusOr<std::vector<Receiver>> ParseAll(Kind kind,
                                                        const std::vector<std::string>& entries);

  // Enough of the URL to tell receivers apart, and no secret.
  std::string Shown() const;

  Kind kind = Kind::kWebhook;
  std::string url;
  bool tls = false;
  // In lower case, and without the brackets of an IPv6 address.
  std::string host;
  int port = 0;
  // A webhook's is json, slack or teams. A syslog server's is its framing: octets or lines.
  std::string format;
  // The least that it gets. If empty, it gets every alert.
  std::string severity;
  // Paths of PEM files. `ca` replaces the system's authorities.
  std::string ca;
  std::string cert;
  std::string key;
  // The path of a file with lines such as "Authorization: Bearer ...".
  std::string headers;
};

}  // namespace driftgate
