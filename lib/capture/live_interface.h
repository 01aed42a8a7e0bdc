#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "lib/capture/libpcap.h"
#include "lib/capture/options.h"
#include "lib/flow/source.h"

namespace driftgate {

// Captures of one interface among which the kernel shares the packets. Both directions of a flow go
// to the same one. Thread-safe.
class FanoutGroup {
 public:
  absl::Status Join(int socket);

 private:
  std::mutex mutex_;
  std::optional<uint16_t> id_;
};

// The frames of a network interface, or with the name `any` of all of them. Not thread-safe.
class LiveInterface final : public FrameReader {
 public:
  // How long the kernel may keep a packet before Next can see it.
  static constexpr Duration kDeliveryDelay = std::chrono::milliseconds(20);

  static absl::StatusOr<std::shared_ptr<LiveInterface>> Open(const std::string& name,
                                                             const InterfaceOptions& options);

  // From now on it gets only its share of the packets. The group's `first` counts the card's drops.
  absl::Status Join(FanoutGroup& group, bool first);

  // Never waits.
  bool Next(RawFrame& frame, absl::Status& error) override;
  // Waits until the queue holds something, for no longer than `wait`.
  void Await(Duration wait);

  // Fails while the interface is down or has no carrier, of which libpcap says nothing. Also takes
  // note of a new MTU and, for `any`, of new interfaces.
  absl::Status Check(Time now);
  // Counts the packets that the kernel and the card have dropped since the last call.
  void CountDrops(ReasonCounts& skipped);
  // The longest IP packet that fits the link, if that is known.
  std::optional<uint32_t> mtu() const { return mtu_; }

 private:
  LiveInterface(PcapHandle handle, std::string name, bool promiscuous)
      : handle_(std::move(handle)), name_(std::move(name)), promiscuous_(promiscuous) {}

  void MakeAllPromiscuous();

  PcapHandle handle_;
  const std::string name_;
  const bool promiscuous_;
  std::optional<uint32_t> mtu_;
  // For `any`: when the interfaces were last listed, and their indexes.
  Time listed_at_;
  std::set<unsigned> listed_;
  // Until it joined a group, it got copies of the others' packets.
  std::optional<Time> copies_until_;
  bool counts_card_drops_ = true;
  uint32_t kernel_drops_ = 0;
  uint32_t card_drops_ = 0;
};

}  // namespace driftgate
