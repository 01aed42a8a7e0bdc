#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "lib/fleet/nats.h"

namespace driftgate {

// Reads the messages that a queue (see Nats::CreateQueue) has on one subject, strictly in order, as
// readers that pass over copies by a high-water mark need. Up to a megabyte is on its way at once,
// so a long round trip costs little, and a message may be acknowledged long after the next is read.
// For one thread, and one reader of the subject.
//
// It pulls for itself: libnats's Fetch asks anew at every call, which floods a slow link.
class NatsQueue {
 public:
  // It begins with the first message that no earlier reader has acknowledged.
  static absl::StatusOr<NatsQueue> Open(Nats& nats, const std::string& queue,
                                        const std::string& subject, const std::string& consumer);

  // Nothing if none comes in time. Fails, rather than leave a gap, if one was lost on the way. One
  // that is not acknowledged within ten minutes comes again.
  absl::StatusOr<std::optional<NatsMessage>> Next(Duration timeout);

 private:
  using Clock = std::chrono::steady_clock;

  NatsQueue() = default;

  // Sends a request to JetStream, whose reply belongs to the present pull.
  absl::Status Ask(std::string_view verb, const std::string& body);
  absl::Status Pull();
  absl::Status NoteSilence();
  absl::Status NoteReply(const NatsMessage& reply);
  std::string ReplySubject() const;

  std::shared_ptr<NatsLink> link_;
  // "QUEUE.CONSUMER"
  std::string name_;
  std::string inbox_;
  NatsSubscription replies_;
  int64_t pull_bytes_ = 0;
  // The consumer numbers its deliveries.
  uint64_t last_delivery_ = 0;

  // Of the present pull: its number, and how many messages it may still bring.
  int64_t pulls_ = 0;
  int awaited_ = 0;
  Clock::time_point heard_;
  Clock::time_point asked_;
};

}  // namespace driftgate
