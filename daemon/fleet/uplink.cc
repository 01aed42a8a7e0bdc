#include "daemon/fleet/uplink.h"

#include "lib/fleet/envelope.h"

namespace driftgate {
namespace {

constexpr size_t kMaxUnspooledBytes = 32 << 20;
constexpr Duration kLastSending = std::chrono::seconds(2);

void AddMessagesOf(internal::Findings findings, std::vector<SpooledMessage>& messages) {
  for (const internal::Findings& part : SplitFindings(std::move(findings))) {
    messages.push_back(
        {Stream::kFindings, part.alerts_size() + part.reports_size(), PackFindings(part)});
  }
}

// As in the spool, the oldest windows go first.
void TrimMessages(size_t max_bytes, std::vector<SpooledMessage>& messages,
                  v1::SpoolStatus& losses) {
  size_t bytes = 0;
  for (const SpooledMessage& message : messages) bytes += message.bytes.size();
  while (bytes > max_bytes) {
    auto dropped = std::ranges::find(messages, Stream::kWindows, &SpooledMessage::stream);
    if (dropped == messages.end()) dropped = messages.begin();
    bytes -= dropped->bytes.size();
    CountAsLost(*dropped, losses);
    messages.erase(dropped);
  }
}

}  // namespace

void Uplink::DropStrangers(const std::string& sensor, SpoolTable& spool) {
  const auto is_own = [&](const SpooledMessage& message) {
    return message.stream == Stream::kWindows ? UnpackWindow(message.bytes, sensor).ok()
                                              : UnpackFindings(message.bytes, sensor).ok();
  };
  for (auto first = spool.First(); first && !is_own(*first); first = spool.First())
    spool.DropFirst();
}

Uplink::Uplink(const FleetOptions& options, Coordinator& keeper)
    : options_(options),
      names_(options.name),
      keeper_(keeper),
      worker_("sending windows", options.nats, names_.SensorClient(options.sensor),
              [this](Nats& nats) -> NatsWorker::Step {
                return std::bind_front(&Uplink::SendFirst, this, std::ref(nats));
              }) {}

Uplink::~Uplink() {
  if (!problem().empty()) return;
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kLastSending, [this] { return sent_ == spooled_; });
}

absl::Status Uplink::Add(Checkpoint& checkpoint, const Coordinator::Writer& first,
                         Durability durability) {
  for (internal::Window& window : checkpoint.windows)
    waiting_.push_back({Stream::kWindows, window.flows(), PackWindow(std::move(window))});
  internal::Findings findings = checkpoint.findings;
  // An activity that goes on is sampled again, so the spool's room is better spent on the rest.
  if (!problem().empty()) findings.clear_samples();
  const size_t before_findings = waiting_.size();
  AddMessagesOf(findings, waiting_);
  const auto spool = [&](Tables& tables) {
    for (const SpooledMessage& message : waiting_)
      tables.spool.Push(message, options_.spool_megabytes << 20);
    return first(tables);
  };
  // What has been sent must not be undone by a power cut, and then be sent again as news.
  const absl::Status stored =
      keeper_.Write(spool, waiting_.empty() ? durability : Durability::kSynced);
  waiting_.resize(stored.ok() ? 0 : before_findings);
  if (!stored.ok()) {
    // The history comes again with the next checkpoint.
    findings.clear_history();
    findings.clear_samples();
    AddMessagesOf(std::move(findings), waiting_);
  }
  const std::lock_guard lock(mutex_);
  TrimMessages(kMaxUnspooledBytes, waiting_, unspooled_);
  ++spooled_;
  changed_.notify_all();
  return stored;
}

absl::Status Uplink::SendFirst(Nats& nats, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, stop, std::chrono::seconds(1), [this] { return sent_ != spooled_; }))
    return absl::OkStatus();
  const int64_t spooled = spooled_;
  lock.unlock();

  std::optional<SpooledMessage> first;
  RETURN_IF_ERROR(keeper_.Read([&](const Tables& tables, const Controller&) {
    first = tables.spool.First();
    return absl::OkStatus();
  }));
  if (!first) {
    lock.lock();
    sent_ = spooled;
    changed_.notify_all();
    return absl::OkStatus();
  }
  // After a failure from here on it is sent again, and the coordinator passes over the copy.
  RETURN_IF_ERROR(nats.Store(names_.Subject(first->stream, options_.sensor), first->bytes));
  return keeper_.Write([](Tables& tables) {
    tables.spool.PopFirst();
    return absl::OkStatus();
  });
}

v1::SpoolStatus Uplink::Describe() {
  v1::SpoolStatus status;
  // The daemon's status tells of a store that cannot be read.
  keeper_
      .Read([&](const Tables& tables, const Controller&) {
        status = tables.spool.Status();
        return absl::OkStatus();
      })
      .IgnoreError();
  const std::lock_guard lock(mutex_);
  status.set_lost_windows(status.lost_windows() + unspooled_.lost_windows());
  status.set_lost_flows(status.lost_flows() + unspooled_.lost_flows());
  status.set_lost_alerts(status.lost_alerts() + unspooled_.lost_alerts());
  return status;
}

}  // namespace driftgate
