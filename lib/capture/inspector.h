#pragma once

#include <optional>

#include "lib/capture/duplicates.h"
#include "lib/capture/name_reader.h"
#include "lib/capture/packet_reader.h"

namespace driftgate {

// The steps before the meter, which need a packet's bytes: copies are dropped and names are read.
// Not thread-safe.
class PacketInspector {
 public:
  explicit PacketInspector(bool reads_names) : reads_names_(reads_names) {}

  // As PacketReader::Next, but a copy is skipped.
  PacketReader::Result Next(PacketReader& reader, Packet& packet, ReadReport& report) {
    const PacketReader::Result result = reader.Next(packet, report);
    if (result != PacketReader::Result::kPacket) return result;
    if (duplicates_.IsCopy(packet)) {
      report.skipped.Add("duplicate_packet");
      return PacketReader::Result::kSkipped;
    }
    if (reads_names_) names_.Add(packet);
    return result;
  }

  // For packets that have nothing to do with those so far.
  void BeginAnotherCapture() {
    names_.Flush();
    duplicates_ = {};
  }

  NameReader& names() { return names_; }

 private:
  const bool reads_names_;
  DuplicateFilter duplicates_;
  NameReader names_;
};

}  // namespace driftgate
