#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <optional>
#include <span>

#include <absl/container/flat_hash_set.h>

#include "lib/capture/fragments.h"
#include "lib/capture/one_sided.h"
#include "lib/capture/options.h"
#include "lib/capture/packet.h"
#include "lib/capture/recent_map.h"
#include "lib/flow/feature_sets.h"
#include "lib/flow/source.h"

namespace driftgate {

struct MeteredFlow {
  FlowRecord record;
  PacketStats packets;

  void AddTo(FlowBatch& batch, const FeatureSet& features) const;
};

// Gathers packets into bidirectional flows. The order in which flows end depends on the packets
// alone, not on the table's hash, which is seeded per process. Memory is bounded as long as ended
// flows are taken every few thousand packets. Not thread-safe.
class FlowMeter {
 public:
  // `report` must outlive the meter.
  FlowMeter(const MeterOptions& options, ReadReport& report)
      : options_(options),
        adjusted_(report.adjusted),
        fragments_(report.skipped),
        sides_(report.warnings) {}

  void Add(const Packet& packet);
  // The same for each in turn, but it waits for the memory of many flows at once.
  void Add(std::span<const Packet> packets);
  // Lets time pass on a silent link. Every packet from before `time` must have been added.
  void AdvanceTo(Time time);
  // Ends every open flow. The next packet may have any time.
  void Flush();
  // Takes the flow that ended first; false if none has.
  bool Take(MeteredFlow& flow);
  // Of the packets so far.
  Time latest() const { return leap_ ? leap_->time : latest_; }

 private:
  struct Entry {
    // The side that began it, then the other.
    std::array<Endpoint, 2> ends;
    uint8_t proto = 0;
    bool closed = false;
    std::array<bool, 2> fin{};
    // Whether it goes on where a timeout or an eviction ended a flow that was answered.
    bool continues = false;
    // Whether a packet was seen that no open connection sends: a SYN, or a scanner's odd flags.
    bool opening = false;
    // Whether the responder sent anything but a reset, or the source acknowledged that it had.
    bool accepted = false;
    // Whether a packet followed the handshake.
    bool established = false;
    // Whether the link showed only one direction when the flow ended.
    bool on_one_sided_link = false;
    std::optional<uint32_t> syn_sequence;
    size_t hash = 0;
    Time start;
    Time end;
    // By `clock_`: the first packet and the last.
    Duration began;
    Duration touched;
    // Forward, then backward.
    std::array<uint64_t, 2> packets{};
    std::array<uint64_t, 2> bytes{};
    PacketStats stats;

    // 0 for forward, 1 for backward.
    size_t WayOf(const Packet& packet) const;
    bool IsReopenedBy(const Packet& packet) const;
    bool IsConversation() const { return continues || (accepted && (opening || packets[1] > 0)); }
    v1::Outcome Outcome() const;
  };
  using List = std::list<Entry>;
  static constexpr size_t kPrefetchPackets = 32;

  // The table holds only iterators, which keeps it in the cache, and is searched by packet. Either
  // direction has the same hash.
  struct Search {
    const Packet& packet;
    size_t hash;
  };
  // Finds the first entry that is likely to match, without waiting to read it.
  struct Guess {
    size_t hash;
  };
  struct Hash {
    using is_transparent = void;
    size_t operator()(List::iterator entry) const { return entry->hash; }
    size_t operator()(const Search& search) const { return search.hash; }
    size_t operator()(Guess guess) const { return guess.hash; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(List::iterator a, List::iterator b) const { return a == b; }
    bool operator()(List::iterator entry, const Search& search) const;
    bool operator()(List::iterator /*entry*/, Guess /*guess*/) const { return true; }
  };

  void Prefetch(std::span<const Packet> packets, std::span<size_t> hashes) const;
  void Admit(const Search& search);
  void SettleLeap(Time next);
  void Meter(const Search& search);
  void MoveClock(Time time);
  void End(List::iterator entry);
  void Interrupt(List::iterator entry);
  List::iterator BeginOrResume(const Search& first);
  List::iterator Begin(const Search& first, bool is_reply);
  void Count(List::iterator entry, const Packet& packet);

  MeterOptions options_;
  ReasonCounts& adjusted_;
  FragmentMatcher fragments_;
  OneSidedWatch sides_;
  // The latest time that is believed, and a clock that follows it but never goes back.
  Time latest_;
  Duration clock_{};
  // A packet whose time is far from `latest_`. The next one shows whether to believe it.
  std::optional<Packet> leap_;
  absl::flat_hash_set<List::iterator, Hash, Equal> table_;
  // Entries move between these lists, so a warm meter does not allocate. The first two run from the
  // longest quiet.
  List open_;
  List closed_;
  List ended_;
  List spare_;
  // The source of each TCP connection whose flow ended before its close.
  RecentMap<FlowKey, Endpoint> interrupted_;
};

}  // namespace driftgate
