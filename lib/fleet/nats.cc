#include "lib/fleet/nats.h"

#include <algorithm>
#include <random>

#include "lib/base/text.h"
#include "lib/fleet/nats_link.h"

namespace driftgate {
namespace {

constexpr int kMaxPendingMessages = 65'536;
constexpr int64_t kMaxPendingBytes = 16 << 20;

int SizeOf(std::string_view data) { return static_cast<int>(data.size()); }

// Null unless the message is a stream's.
std::shared_ptr<jsMsgMetaData> MetaDataOf(natsMsg* message) {
  jsMsgMetaData* found = nullptr;
  if (natsMsg_GetMetaData(&found, message) != NATS_OK) return nullptr;
  return {found, jsMsgMetaData_Destroy};
}

absl::StatusOr<std::shared_ptr<jsCtx>> JetStreamOf(const NatsLink& link, size_t reply_bytes) {
  jsOptions options;
  jsOptions_Init(&options);
  options.Wait = MillisecondsFor(reply_bytes);
  jsCtx* made = nullptr;
  RETURN_IF_ERROR(
      Outcome(natsConnection_JetStream(&made, link.get(), &options), "use", "JetStream"));
  return std::shared_ptr<jsCtx>(made, jsCtx_Destroy);
}

// Returns once a stream has the message.
natsStatus StoreMessage(const NatsLink& link, jsCtx* jetstream, const std::string& subject,
                        std::string_view data) {
  jsPubOptions options;
  jsPubOptions_Init(&options);
  options.MaxWait = MillisecondsFor(data.size());
  return link.UnlessStopped([&] {
    return js_Publish(nullptr, jetstream, subject.c_str(), data.data(), SizeOf(data), &options,
                      nullptr);
  });
}

}  // namespace

NatsMessage::NatsMessage(natsMsg* owned, std::shared_ptr<NatsLink> link)
    : link_(std::move(link)), message_(owned, natsMsg_Destroy) {}

std::string_view NatsMessage::subject() const { return natsMsg_GetSubject(message_.get()); }

std::string_view NatsMessage::data() const {
  return {natsMsg_GetData(message_.get()),
          static_cast<size_t>(natsMsg_GetDataLength(message_.get()))};
}

std::string_view NatsMessage::header(const char* name) const {
  const char* value = nullptr;
  return natsMsgHeader_Get(message_.get(), name, &value) == NATS_OK ? value : "";
}

std::pair<uint64_t, int64_t> NatsMessage::identity() const {
  const std::shared_ptr<jsMsgMetaData> data = MetaDataOf(message_.get());
  if (!data) return {};
  return {data->Sequence.Stream, data->Timestamp};
}

uint64_t NatsMessage::delivery() const {
  const std::shared_ptr<jsMsgMetaData> data = MetaDataOf(message_.get());
  return data ? data->Sequence.Consumer : 0;
}

absl::Status NatsMessage::Acknowledge() const {
  return Outcome(
      natsConnection_PublishString(link_->get(), natsMsg_GetReply(message_.get()), "+ACK"),
      "acknowledge a message on", subject());
}

absl::StatusOr<std::optional<NatsMessage>> NatsSubscription::Next(Duration timeout) const {
  const int64_t milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  natsMsg* message = nullptr;
  const natsStatus status =
      natsSubscription_NextMsg(&message, subscription_.get(), std::max<int64_t>(milliseconds, 1));
  if (message != nullptr) return NatsMessage(message, link_);
  // A slow subscriber has missed some messages, and may go on with the rest.
  if (status != NATS_TIMEOUT && status != NATS_SLOW_CONSUMER)
    RETURN_IF_ERROR(Outcome(status, "receive from", "NATS"));
  return std::nullopt;
}

absl::StatusOr<std::optional<NatsBucket::Entry>> NatsBucket::Get(const std::string& key) const {
  kvEntry* found = nullptr;
  const natsStatus status =
      link_->UnlessStopped([&] { return kvStore_Get(&found, bucket_.get(), key.c_str()); });
  if (status == NATS_NOT_FOUND) return std::nullopt;
  RETURN_IF_ERROR(Outcome(status, "read", SubjectOf(key)));
  const std::unique_ptr<kvEntry, void (*)(kvEntry*)> entry(found, kvEntry_Destroy);
  const std::string_view value(static_cast<const char*>(kvEntry_Value(found)),
                               kvEntry_ValueLen(found));
  return Entry{std::string(value), kvEntry_Revision(found)};
}

absl::StatusOr<NatsBucket> NatsBucket::ForValuesOf(size_t bytes) const {
  ASSIGN_OR_RETURN(std::shared_ptr<jsCtx> patient, JetStreamOf(*link_, bytes));
  return Open(link_, std::move(patient), name_);
}

absl::StatusOr<NatsBucket> NatsBucket::Open(std::shared_ptr<NatsLink> link,
                                            std::shared_ptr<jsCtx> jetstream,
                                            const std::string& name) {
  kvStore* opened = nullptr;
  const natsStatus status =
      link->UnlessStopped([&] { return js_KeyValue(&opened, jetstream.get(), name.c_str()); });
  if (status == NATS_NOT_FOUND)
    return NotFound("there is no bucket {}; has the coordinator been started?", name);
  RETURN_IF_ERROR(Outcome(status, "open the bucket", name));
  NatsBucket bucket;
  bucket.name_ = name;
  bucket.link_ = std::move(link);
  bucket.jetstream_ = std::move(jetstream);
  bucket.bucket_.reset(opened, kvStore_Destroy);
  return bucket;
}

absl::Status NatsBucket::Put(const std::string& key, std::string_view value) const {
  // This is all that kvStore_Put does, but its wait is the same for any size.
  const std::string subject = SubjectOf(key);
  return Outcome(StoreMessage(*link_, jetstream_.get(), subject, value), "write", subject);
}

absl::Status NatsBucket::Replace(const std::string& key, const std::optional<Entry>& seen,
                                 std::string_view value) const {
  return Outcome(
      seen ? kvStore_Update(nullptr, bucket_.get(), key.c_str(), value.data(), SizeOf(value),
                            seen->revision)
           : kvStore_Create(nullptr, bucket_.get(), key.c_str(), value.data(), SizeOf(value)),
      "write", SubjectOf(key));
}

absl::Status NatsBucket::Purge(const std::string& pattern) const {
  const std::string subject = SubjectOf(pattern);
  jsOptions options;
  jsOptions_Init(&options);
  options.Stream.Purge.Subject = subject.c_str();
  return Outcome(js_PurgeStream(jetstream_.get(), ("KV_" + name_).c_str(), &options, nullptr),
                 "purge", subject);
}

std::string NatsBucket::SubjectOf(const std::string& key) const {
  return fmt::format("$KV.{}.{}", name_, key);
}

absl::Status Nats::CheckFiles(const NatsOptions& options) { return NatsLink::CheckFiles(options); }

absl::StatusOr<std::unique_ptr<Nats>> Nats::Connect(const NatsOptions& options,
                                                    const std::string& client,
                                                    std::stop_token stop) {
  std::unique_ptr<Nats> nats(new Nats);
  nats->client_ = client;
  ASSIGN_OR_RETURN(nats->link_, NatsLink::Dial(options, client, std::move(stop)));
  ASSIGN_OR_RETURN(nats->jetstream_, JetStreamOf(*nats->link_, 0));
  return nats;
}

Nats::~Nats() {
  if (link_) natsConnection_Close(link_->get());
}

std::string Nats::NewInbox() const {
  std::random_device entropy;
  return fmt::format("_INBOX.{}.{:08x}{:08x}", client_, entropy(), entropy());
}

absl::Status Nats::Publish(const std::string& subject, std::string_view data) {
  return Outcome(natsConnection_Publish(link_->get(), subject.c_str(), data.data(), SizeOf(data)),
                 "publish to", subject);
}

absl::StatusOr<NatsSubscription> Nats::Subscribe(const std::string& subject) {
  natsSubscription* made = nullptr;
  RETURN_IF_ERROR(Outcome(natsConnection_SubscribeSync(&made, link_->get(), subject.c_str()),
                          "subscribe to", subject));
  const int64_t bytes = kMaxPendingBytes + natsConnection_GetMaxPayload(link_->get());
  natsSubscription_SetPendingLimits(made, kMaxPendingMessages, static_cast<int>(bytes));
  NatsSubscription subscription;
  subscription.link_ = link_;
  subscription.subscription_.reset(made, natsSubscription_Destroy);
  return subscription;
}

absl::Status Nats::Store(const std::string& subject, std::string_view data) {
  const natsStatus status = StoreMessage(*link_, jetstream_.get(), subject, data);
  if (status != NATS_NO_RESPONDERS) return Outcome(status, "publish to", subject);
  return absl::UnavailableError(
      fmt::format("no stream takes {}; has the coordinator been started?", subject));
}

absl::Status Nats::CreateQueue(const std::string& name, const std::string& subject,
                               const FleetOptions& options) {
  jsStreamInfo* info = nullptr;
  const natsStatus found =
      js_GetStreamInfo(&info, jetstream_.get(), name.c_str(), nullptr, nullptr);
  jsStreamInfo_Destroy(info);
  if (found != NATS_NOT_FOUND) return Outcome(found, "look for the stream", name);
  const char* subjects = subject.c_str();
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.Name = name.c_str();
  config.Subjects = &subjects;
  config.SubjectsLen = 1;
  config.Retention = js_WorkQueuePolicy;
  // What the server dropped, nobody would count.
  config.Discard = js_DiscardNew;
  config.MaxBytes = options.stream_megabytes << 20;
  config.Replicas = options.replicas;
  return Outcome(js_AddStream(nullptr, jetstream_.get(), &config, nullptr, nullptr),
                 "create the stream", name);
}

absl::StatusOr<NatsBucket> Nats::OpenBucket(const std::string& name) {
  return NatsBucket::Open(link_, jetstream_, name);
}

absl::StatusOr<NatsBucket> Nats::CreateBucket(const std::string& name, int replicas,
                                              Duration lifetime) {
  if (absl::StatusOr<NatsBucket> bucket = OpenBucket(name); !absl::IsNotFound(bucket.status()))
    return bucket;
  kvConfig config;
  kvConfig_Init(&config);
  config.Bucket = name.c_str();
  config.Replicas = replicas;
  config.TTL = std::chrono::nanoseconds(lifetime).count();
  kvStore* created = nullptr;
  RETURN_IF_ERROR(
      Outcome(js_CreateKeyValue(&created, jetstream_.get(), &config), "create the bucket", name));
  kvStore_Destroy(created);
  return OpenBucket(name);
}

absl::Status Nats::WithObjection(const absl::Status& status) const {
  const char* text = nullptr;
  if (status.ok() || natsConnection_GetLastError(link_->get(), &text) != NATS_NOT_PERMITTED)
    return status;
  // A reply's address is new each time, and would make each failure news.
  const std::string_view objection = text;
  return {status.code(),
          fmt::format("{} ({})", MessageOf(status),
                      Printable(objection.substr(0, objection.find(" to \"_INBOX"))))};
}

}  // namespace driftgate
