#include "lib/capture/fragments.h"

namespace driftgate {
namespace {

constexpr size_t kMaxDatagrams = 4096;
// A datagram of the greatest size, in reverse order on Ethernet, has 44 before its first.
constexpr size_t kMaxWaitingFragments = 64;

constexpr std::string_view kOrphan = "fragment_without_first";

}  // namespace

std::span<const Packet> FragmentMatcher::Add(const Packet& packet) {
  matched_.clear();
  if (packet.fragment->is_first) {
    AddFirst(packet);
  } else if (const First* first = firsts_.Find(packet.fragment->datagram);
             first != nullptr && OfOneDatagram(first->time, packet.time)) {
    Match(*first, packet);
  } else {
    if (waiting_.size() == kMaxWaitingFragments) {
      skipped_.Add(kOrphan);
      waiting_.erase(waiting_.begin());
    }
    waiting_.push_back(packet);
  }
  return matched_;
}

void FragmentMatcher::AddFirst(const Packet& packet) {
  const DatagramId& datagram = packet.fragment->datagram;
  const First first{packet.time, packet.from, packet.to, packet.proto, packet.fragment->is_carrier};
  firsts_.Put(datagram, first, kMaxDatagrams);
  matched_.push_back(packet);
  std::erase_if(waiting_, [&](Packet early) {
    if (early.fragment->datagram != datagram || !OfOneDatagram(early.time, first.time))
      return false;
    early.time = first.time;
    Match(first, early);
    return true;
  });
}

void FragmentMatcher::Match(const First& first, Packet later) {
  if (first.is_carrier) {
    // The inner packet was counted whole, by the length in its header.
    skipped_.Add("tunnel_fragment");
    return;
  }
  later.from = first.from;
  later.to = first.to;
  later.proto = first.proto;
  matched_.push_back(later);
}

void FragmentMatcher::Flush() {
  for (; !waiting_.empty(); waiting_.pop_back()) skipped_.Add(kOrphan);
}

}  // namespace driftgate
