#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include <boost/asio/ip/tcp.hpp>

#include "daemon/http/messages.h"
#include "lib/base/status.h"

namespace driftgate {

// Decides what a server answers. It is called on several threads at once, and may block.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;

  // Sees a request that announces a body before any of it is read, and gives the most bytes that it
  // may have, or a refusal.
  virtual std::variant<size_t, HttpReply> Admit(const HttpRequest& head) const = 0;
  virtual HttpReply Answer(const HttpRequest& request) const = 0;
};

struct HttpLimits {
  // The request line and the headers together.
  size_t header_bytes = 16 << 10;
  // One more takes the place of the one that has waited longest for a request. If all are busy, it
  // is closed.
  size_t connections = 256;
  // For a handshake and for a request's headers. A body, in either direction, has this long and
  // what its bytes take at the slowest rate.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
  size_t slowest_bytes_per_second = 64 << 10;
  // Requests that are handled at once. Others wait their turn.
  size_t workers = 8;
};

// PEM texts. There is no TLS without a certificate.
struct HttpCredentials {
  std::string certificate;
  std::string key;
  // If set, clients need a certificate that it signed.
  std::string client_ca;
};

// HTTP/1.1 with one thread for all sockets, so that a slow client holds no thread.
class HttpServer {
 public:
  // It is serving when this returns.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const boost::asio::ip::tcp::endpoint& endpoint, const HttpCredentials& credentials,
      std::unique_ptr<const HttpHandler> handler, const HttpLimits& limits = {});
  // Gives the requests that are under way a moment to be answered.
  virtual ~HttpServer() = default;

  // With the port that was picked, if 0 was asked for.
  virtual boost::asio::ip::tcp::endpoint endpoint() const = 0;

  // New connections use these credentials. After a failure the old ones hold. Thread-safe.
  virtual absl::Status Renew(const HttpCredentials& credentials) = 0;

  // Fails while it cannot take connections. Thread-safe.
  virtual absl::Status Check() = 0;
};

}  // namespace driftgate
