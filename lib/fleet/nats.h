// What driftgate needs of libnats. Every failure is Unavailable unless said otherwise, and the cure
// for any is a new connection.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "lib/fleet/options.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): libnats's own names.
struct __jsCtx;
struct __kvStore;
struct __natsMsg;
struct __natsSubscription;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace driftgate {

class NatsLink;

// A server takes 1 MiB unless told otherwise, headers included.
inline constexpr size_t kMaxNatsMessageBytes = 1'000'000;

class NatsMessage {
 public:
  NatsMessage(__natsMsg* owned, std::shared_ptr<NatsLink> link);

  std::string_view subject() const;
  std::string_view data() const;
  // Empty if it has none of this name.
  std::string_view header(const char* name) const;
  // For a message of a stream: its number and time there, which a redelivery repeats.
  std::pair<uint64_t, int64_t> identity() const;
  // Its consumer's count of deliveries, with this one. 0 unless it is a message of a stream.
  uint64_t delivery() const;
  // Until then its queue keeps it. Fails once the connection that brought it is closed.
  absl::Status Acknowledge() const;

 private:
  std::shared_ptr<NatsLink> link_;
  std::shared_ptr<__natsMsg> message_;
};

// Copies of these two are handles to the same thing.
class NatsSubscription {
 public:
  // Nothing if none comes in time.
  absl::StatusOr<std::optional<NatsMessage>> Next(Duration timeout) const;

 private:
  friend class Nats;

  std::shared_ptr<NatsLink> link_;
  std::shared_ptr<__natsSubscription> subscription_;
};

class NatsBucket {
 public:
  struct Entry {
    std::string value;
    uint64_t revision;
  };

  absl::StatusOr<std::optional<Entry>> Get(const std::string& key) const;
  // The same bucket, with a Get that waits as long as a value of this size takes on a slow link.
  absl::StatusOr<NatsBucket> ForValuesOf(size_t bytes) const;
  absl::Status Put(const std::string& key, std::string_view value) const;
  // Fails unless the key is still as `seen`.
  absl::Status Replace(const std::string& key, const std::optional<Entry>& seen,
                       std::string_view value) const;
  // Leaves no trace of the keys that match a subject pattern.
  absl::Status Purge(const std::string& pattern) const;
  // Where each new value of the key is published.
  std::string SubjectOf(const std::string& key) const;

 private:
  friend class Nats;

  static absl::StatusOr<NatsBucket> Open(std::shared_ptr<NatsLink> link,
                                         std::shared_ptr<__jsCtx> jetstream,
                                         const std::string& name);

  std::string name_;
  std::shared_ptr<NatsLink> link_;
  std::shared_ptr<__jsCtx> jetstream_;
  std::shared_ptr<__kvStore> bucket_;
};

// One connection, which does not reconnect: whoever uses it has more to set up again than libnats
// knows of. Thread-safe.
class Nats {
 public:
  // Replies come to "_INBOX.`client`.>", so permissions can keep clients from each other's. A
  // request of `stop` cuts connecting and long transfers short.
  static absl::StatusOr<std::unique_ptr<Nats>> Connect(const NatsOptions& options,
                                                       const std::string& client,
                                                       std::stop_token stop = {});
  ~Nats();
  // Fails, with InvalidArgument, as Connect would for a file that it cannot use.
  static absl::Status CheckFiles(const NatsOptions& options);

  // To whoever is listening now.
  absl::Status Publish(const std::string& subject, std::string_view data);
  absl::StatusOr<NatsSubscription> Subscribe(const std::string& subject);

  // To a stream, which has it when this returns. After a failure it may have it or not.
  absl::Status Store(const std::string& subject, std::string_view data);
  // A stream that keeps each message until a NatsQueue acknowledges it. When it is full, publishing
  // fails. One that exists is left as it is.
  absl::Status CreateQueue(const std::string& name, const std::string& subject,
                           const FleetOptions& options);

  // NotFound if nobody has created it.
  absl::StatusOr<NatsBucket> OpenBucket(const std::string& name);
  // Opens one that exists as it is. Values lapse after `lifetime`, unless that is 0.
  absl::StatusOr<NatsBucket> CreateBucket(const std::string& name, int replicas,
                                          Duration lifetime = {});

  // Adds to a failure what the server has objected to, such as a subject that is not permitted. It
  // says so apart from the call, which merely times out.
  absl::Status WithObjection(const absl::Status& status) const;

 private:
  friend class NatsQueue;

  Nats() = default;
  std::string NewInbox() const;

  std::string client_;
  std::shared_ptr<NatsLink> link_;
  std::shared_ptr<__jsCtx> jetstream_;
};

}  // namespace driftgate
