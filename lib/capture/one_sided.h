#pragma once

#include <string>
#include <vector>

#include "lib/capture/packet.h"

namespace driftgate {

// Tells whether an input shows only one direction of its traffic, as with one port of a tap or an
// asymmetric route. TCP gives that away: one side goes on after a handshake whose other half is
// missing. Silence then says nothing of whether a datagram was answered. Not thread-safe.
class OneSidedWatch {
 public:
  // It says so once, in `warnings`, which must outlive it.
  explicit OneSidedWatch(std::vector<std::string>& warnings) : warnings_(warnings) {}

  // For each TCP connection that got past its handshake.
  void CountConnection(bool both_sides_seen);
  bool one_sided() const { return one_way_ >= kFewest && 2 * one_way_ >= both_ways_; }
  // Whether a UDP datagram that seems to begin a flow answers one that was not seen.
  bool IsUnseenRequestsReply(const Endpoint& from, const Endpoint& to) const {
    return one_sided() && from.port < 1024 && to.port >= 1024;
  }

 private:
  static constexpr int kFewest = 5;

  std::vector<std::string>& warnings_;
  bool warned_ = false;
  // Of late.
  int one_way_ = 0;
  int both_ways_ = 0;
};

}  // namespace driftgate
