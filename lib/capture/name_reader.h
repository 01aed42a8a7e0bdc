#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "lib/capture/packet.h"
#include "lib/capture/recent_map.h"
#include "lib/flow/sighting.h"

namespace driftgate {

// Finds the names in packets: DNS lookups over UDP and TCP, TLS server names and HTTP hosts. What
// it gives, and in which order, depends on the packets alone. Memory is bounded as long as names
// are taken after each packet. Not thread-safe.
class NameReader {
 public:
  // How long a lookup waits for its answer, and a message for its next segment.
  static constexpr Duration kWait = std::chrono::seconds(30);
  // With this many lookups remembered, the oldest waits no longer.
  static constexpr size_t kMaxLookups = 16'384;
  // With this many messages incomplete, the oldest is given up.
  static constexpr size_t kMaxPartials = 1024;
  // How much of a message is read.
  static constexpr size_t kMaxMessageBytes = 8192;

  void Add(const Packet& packet);
  // Gives the lookups that have waited long enough, as unanswered.
  void AdvanceTo(Time time);
  // Gives every lookup that still waits.
  void Flush();
  // The name that was found first, if any is left.
  std::optional<NameSighting> Take();

 private:
  // The client, the server, a lookup's id and type, and the name.
  using UseKey = std::tuple<Endpoint, Endpoint, uint32_t, std::string>;
  struct Lookup {
    Time time;
    bool answered = false;
  };
  // The sender and the receiver of a TCP stream.
  using Direction = std::pair<Endpoint, Endpoint>;
  // The start of a message that goes on in the next segment.
  struct Partial {
    v1::NameSource source;
    Time time;
    uint32_t next_sequence = 0;
    int segments = 1;
    std::vector<uint8_t> bytes;
  };

  void AddSegment(const Packet& packet);
  // Returns whether the packet belongs to the partial message.
  bool Continue(Partial& partial, const Packet& packet);
  // Returns the end of `stream` that must wait for more, unless `is_last`.
  Bytes ReadStream(v1::NameSource source, Bytes stream, const Packet& packet, bool is_last);
  void AddDns(Bytes bytes, const Packet& packet);
  void AddServerName(v1::NameSource source, std::string_view text, const Packet& packet);
  void ForgetOldestLookup();
  void ForgetPartial(Direction direction);
  uint16_t& PartialsOnPorts(const Direction& direction);

  // Answered lookups stay, so that a repeated answer is known as one.
  RecentMap<UseKey, Lookup> lookups_;
  // When each connection last gave a name, so that it does not give it for each request.
  RecentMap<UseKey, Time> server_names_;
  RecentMap<Direction, Partial> partials_;
  // Counts `partials_` by a digest of their ports, which spares most packets the search.
  std::array<uint16_t, 4096> partials_on_ports_{};
  std::deque<NameSighting> found_;
};

}  // namespace driftgate
