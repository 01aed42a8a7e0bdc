// Making a connection with libnats, and waiting on it. Only for the files that wrap libnats.
#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <nats/nats.h>

#include "lib/fleet/options.h"

namespace driftgate {

// How long to wait for a reply, in libnats's milliseconds. Its waits cover the whole transfer, so
// they grow with the `bytes` that must cross the link first.
constexpr int64_t MillisecondsFor(size_t bytes) {
  constexpr size_t kSlowestBytesPerMillisecond = 40;
  return 5000 + static_cast<int64_t>(bytes / kSlowestBytesPerMillisecond);
}

// OK, or Unavailable with "cannot ACTION OBJECT: " and the cause.
absl::Status Outcome(natsStatus status, std::string_view action, std::string_view object);

class NatsLink {
 public:
  // Tries the servers in a random order, until one answers or `stop` is requested.
  static absl::StatusOr<std::shared_ptr<NatsLink>> Dial(const NatsOptions& options,
                                                        const std::string& client,
                                                        std::stop_token stop);
  // Fails, with InvalidArgument, as Dial would for a file that it cannot use.
  static absl::Status CheckFiles(const NatsOptions& options);

  natsConnection* get() const { return connection_.get(); }

  // For a call that may take long. A stop ends it, by closing the connection.
  template <typename Call>
  natsStatus UnlessStopped(Call call) const {
    const std::stop_callback on_stop(stop_, [this] { natsConnection_Close(get()); });
    return call();
  }

 private:
  std::shared_ptr<natsConnection> connection_;
  std::stop_token stop_;
};

}  // namespace driftgate
