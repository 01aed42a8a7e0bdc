#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>

#include <openssl/types.h>

#include "lib/base/status.h"

namespace driftgate {

// The authorities in a PEM file, and no others. Null for an empty path.
absl::StatusOr<std::shared_ptr<X509_STORE>> LoadAuthorities(const std::string& path);

// Mends the TLS handshake that libnats makes on this thread while the guard lives. libnats 3.4
// trusts the system's authorities beside those it is given, waits for a handshake without end, and
// has no hook for either. OpenSSL has one: it tells of each new connection.
class HandshakeGuard {
 public:
  // Only `authorities` are trusted, unless that is null. The handshake fails after `limit`, or once
  // `stop` is requested.
  HandshakeGuard(std::shared_ptr<X509_STORE> authorities, std::chrono::milliseconds limit,
                 std::stop_token stop);
  ~HandshakeGuard();

  bool timed_out() const { return timed_out_; }

 private:
  static void OnNewConnection(void* connection, void*, CRYPTO_EX_DATA*, int, long, void*);
  static void OnProgress(const SSL* connection, int event, int);
  void Begin(SSL* connection);

  const std::shared_ptr<X509_STORE> authorities_;
  const std::chrono::milliseconds limit_;
  const std::stop_token stop_;
  std::atomic<bool> timed_out_ = false;
  std::jthread timer_;
};

}  // namespace driftgate
