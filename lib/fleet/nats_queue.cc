#include "lib/fleet/nats_queue.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/fleet/nats_link.h"

namespace driftgate {
namespace {

// These two leave a reader free to acknowledge late. Open does not wait for either.
constexpr std::chrono::nanoseconds kAcknowledgeWithin = std::chrono::minutes(10);
constexpr int kMaxUnacknowledged = 65'536;

constexpr int kPullMessages = 4096;
// The server counts a message's subjects too.
constexpr int64_t kPullSlackBytes = 4096;
constexpr std::chrono::nanoseconds kPullLifetime = std::chrono::seconds(1);
constexpr auto kPullOverdue = kPullLifetime + std::chrono::seconds(2);

using ConsumerInfo = std::shared_ptr<jsConsumerInfo>;

// Creates it, or brings one that exists up to date.
absl::StatusOr<ConsumerInfo> AddConsumer(jsCtx* jetstream, const std::string& queue,
                                         const std::string& subject, const std::string& name) {
  jsConsumerConfig config;
  jsConsumerConfig_Init(&config);
  config.Durable = name.c_str();
  config.FilterSubject = subject.c_str();
  config.AckPolicy = js_AckExplicit;
  config.AckWait = kAcknowledgeWithin.count();
  config.MaxAckPending = kMaxUnacknowledged;
  jsConsumerInfo* info = nullptr;
  RETURN_IF_ERROR(
      Outcome(js_AddConsumer(&info, jetstream, queue.c_str(), &config, nullptr, nullptr),
              "create a consumer of", queue));
  return ConsumerInfo(info, jsConsumerInfo_Destroy);
}

}  // namespace

absl::StatusOr<NatsQueue> NatsQueue::Open(Nats& nats, const std::string& queue,
                                          const std::string& subject, const std::string& consumer) {
  jsCtx* jetstream = nats.jetstream_.get();
  ASSIGN_OR_RETURN(ConsumerInfo info, AddConsumer(jetstream, queue, subject, consumer));
  // What an earlier reader was sent would come again only after newer messages. A new consumer
  // begins with it, since the queue keeps each message until it is acknowledged.
  if (info->NumAckPending > 0) {
    RETURN_IF_ERROR(
        Outcome(js_DeleteConsumer(jetstream, queue.c_str(), consumer.c_str(), nullptr, nullptr),
                "replace the consumer of", queue));
    ASSIGN_OR_RETURN(info, AddConsumer(jetstream, queue, subject, consumer));
  }
  NatsQueue opened;
  opened.link_ = nats.link_;
  opened.name_ = queue + "." + consumer;
  opened.inbox_ = nats.NewInbox();
  opened.pull_bytes_ = natsConnection_GetMaxPayload(nats.link_->get()) + kPullSlackBytes;
  opened.last_delivery_ = info->Delivered.Consumer;
  ASSIGN_OR_RETURN(opened.replies_, nats.Subscribe(opened.inbox_ + ".*"));
  return opened;
}

absl::StatusOr<std::optional<NatsMessage>> NatsQueue::Next(Duration timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  do {
    if (awaited_ == 0) RETURN_IF_ERROR(Pull());
    ASSIGN_OR_RETURN(
        std::optional<NatsMessage> message,
        At(name_, replies_.Next(std::chrono::ceil<Duration>(deadline - Clock::now()))));
    if (!message) {
      RETURN_IF_ERROR(NoteSilence());
      break;
    }
    heard_ = Clock::now();
    const uint64_t delivery = message->delivery();
    if (delivery == 0) {
      RETURN_IF_ERROR(NoteReply(*message));
      continue;
    }
    if (delivery != ++last_delivery_) {
      return absl::UnavailableError(
          fmt::format("a message of {} was lost on the way, or went to a second reader", name_));
    }
    awaited_ = std::max(awaited_ - 1, 0);
    return message;
  } while (Clock::now() < deadline);
  return std::nullopt;
}

std::string NatsQueue::ReplySubject() const { return fmt::format("{}.{}", inbox_, pulls_); }

absl::Status NatsQueue::Ask(std::string_view verb, const std::string& body) {
  asked_ = Clock::now();
  const std::string subject = fmt::format("$JS.API.CONSUMER.{}.{}", verb, name_);
  return Outcome(natsConnection_PublishRequestString(link_->get(), subject.c_str(),
                                                     ReplySubject().c_str(), body.c_str()),
                 "publish to", subject);
}

absl::Status NatsQueue::Pull() {
  ++pulls_;
  awaited_ = kPullMessages;
  heard_ = Clock::now();
  return Ask("MSG.NEXT", fmt::format(R"({{"batch":{},"max_bytes":{},"expires":{}}})", kPullMessages,
                                     pull_bytes_, kPullLifetime.count()));
}

// A large message may be on its way, or the pull may have died with a server of a cluster. The
// reply to any request comes after such a message, so one that arrives first shows that the pull is
// over.
absl::Status NatsQueue::NoteSilence() {
  const Clock::time_point now = Clock::now();
  if (now - heard_ > std::chrono::milliseconds(MillisecondsFor(pull_bytes_)))
    return absl::UnavailableError(fmt::format("the consumer {} does not answer", name_));
  return now - std::max(heard_, asked_) > kPullOverdue ? Ask("INFO", "") : absl::OkStatus();
}

absl::Status NatsQueue::NoteReply(const NatsMessage& reply) {
  if (reply.subject() != ReplySubject()) return absl::OkStatus();
  const bool brought_some = std::exchange(awaited_, 0) < kPullMessages;
  const std::string_view status = reply.header("Status");
  // A pull of a consumer that is gone is never answered, but the request that follows it is.
  if (status.empty() && reply.data().find(R"("error":{)") != std::string_view::npos)
    return absl::UnavailableError(fmt::format("the consumer {} is gone, or has no server", name_));
  // 408: its time is up. 409, after messages: the next would be over its bytes.
  if (status.empty() || status == "408" || (status == "409" && brought_some))
    return absl::OkStatus();
  return absl::UnavailableError(fmt::format("the consumer {} answers {} {}", name_,
                                            Printable(status),
                                            Printable(reply.header("Description"))));
}

}  // namespace driftgate
