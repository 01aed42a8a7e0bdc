// Who may make which call, and how many. docs/access.md gives the same table to users.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "daemon/access/connections.h"
#include "lib/access/token_table.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"

namespace driftgate {

// What a call comes with.
struct Credentials {
  // Whoever can open the Unix socket is an operator.
  bool on_socket = false;
  // "Bearer SECRET", or empty.
  std::string_view authorization;
  // Names the connection; see Connections.
  std::string_view peer;
};

// Since the daemon started.
struct Refusals {
  int64_t unauthenticated = 0;
  int64_t forbidden = 0;
  int64_t limit = 0;
};

// A secret for a new token: 256 random bits, so that one SHA-256 is enough to store it.
absl::StatusOr<std::string> NewSecret();

struct AccessRule;

// Thread-safe. It never waits for the store, so a refusal costs the coordinator nothing.
class Access {
 public:
  // Each open stream holds a thread. These leave threads for other calls, whatever clients do.
  static constexpr int kMaxTokenStreams = 128;
  static constexpr int kMaxSocketStreams = 64;

  // One admitted call. It must not outlive its Access.
  class Pass {
   public:
    const v1::Caller& caller() const { return caller_; }
    // The name to record: the token's and then the one that the client gave or, on the socket, only
    // the latter.
    absl::StatusOr<std::string> Author(const std::string& claimed) const;
    // For a stream to ask as it goes: fails once the token is revoked.
    absl::Status Check() const;

   private:
    friend Access;
    Pass() = default;

    Access* access_ = nullptr;
    v1::Caller caller_;
    // Empty on the socket.
    std::string hash_;
    // Gives a stream's place back.
    std::shared_ptr<void> place_;
    // Keeps its connection from being closed as idle.
    std::shared_ptr<void> connection_;
  };

  explicit Access(v1::DaemonRole role = v1::DAEMON_ROLE_STANDALONE) : role_(role) {}

  void SetLimits(const ApiLimits& limits);
  void SetTokens(TokensByHash tokens);
  // A coordinator whose fleet is another's can be read, but what it was told would have no effect.
  void SetStandingBy(bool standing_by) { standing_by_ = standing_by; }

  // `rpc` is a method's bare name. One that has no rule is refused to everyone.
  absl::StatusOr<Pass> Admit(const Credentials& credentials, std::string_view rpc, Time now);
  // Checks the token and its role as Admit does, but charges nothing.
  absl::Status Permits(const Credentials& credentials, std::string_view rpc);
  Refusals refusals() const;
  // Those of the Unix socket, or of gRPC's TCP listener.
  Connections& connections(bool on_socket) { return on_socket ? on_socket_ : over_tcp_; }

 private:
  struct Usage {
    int streams = 0;
    // Calls that the rate has yet to pay off, as of the last one.
    double owed = 0;
    Time last_call;
  };

  absl::StatusOr<Pass> Identify(const Credentials& credentials);
  absl::StatusOr<Pass> Authorize(const Credentials& credentials, const AccessRule& rule);
  absl::Status Charge(const Pass& pass, bool is_stream, Time now);

  const v1::DaemonRole role_;
  std::atomic<bool> standing_by_ = false;
  Connections on_socket_;
  Connections over_tcp_;

  // Guards all that follows.
  mutable std::mutex mutex_;
  ApiLimits limits_;
  TokensByHash tokens_;
  // By hash, and the socket's under "".
  std::map<std::string, Usage> usage_;
  int token_streams_ = 0;
  Refusals refusals_;
};

}  // namespace driftgate
