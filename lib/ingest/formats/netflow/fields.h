// What the fields of a record mean. Elements are named and numbered as in IANA's IPFIX registry,
// which continues the numbering of NetFlow v9.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/flow/source.h"
#include "lib/ingest/formats/netflow/record.h"
#include "lib/ingest/formats/netflow/templates.h"

namespace driftgate {

// Why a firewall's notice that a connection began is skipped. A later record has its traffic.
inline constexpr std::string_view kConnectionCreated = "connection_created";

// The fixed layout of a NetFlow v5 record.
const ExportTemplate& Netflow5Template();

// What a record's times are read against.
struct ExportClock {
  Time exported;
  // The exporter's uptime at that moment, modulo 2^32.
  std::optional<uint32_t> uptime_ms;
  // The present, as well as it is known. No flow can have ended much later.
  Time now;
};

// The fields of one record. They point into its message.
class RecordFields {
 public:
  // Takes a record off the front of `bytes`; false if they do not hold a whole one.
  bool Read(const ExportTemplate& layout, Bytes& bytes);

  // Overwrites those of `options` that the record states.
  void Update(DomainOptions& options) const;
  // Fills in all of `record` but its exporter. Returns "" or, if it is no flow, the reason.
  std::string_view ToRecord(const ExportClock& clock, const DomainOptions& options,
                            ReasonCounts& adjusted, ExportRecord& record) const;

 private:
  // No element that is read has a higher number. Reverse elements follow the forward ones.
  static constexpr size_t kElements = 324;

  Bytes Value(size_t element) const { return present_[element] ? values_[element] : Bytes(); }
  std::optional<uint64_t> Number(size_t element) const;
  // Of the first of them that the record has.
  std::optional<uint64_t> Number(std::initializer_list<size_t> elements) const;

  bool ReadTuple(ExportRecord& record) const;
  void ReadIcmp(ExportRecord& record) const;
  void ReadNat(ExportRecord& record) const;
  bool ReadTraffic(const DomainOptions& options, ExportRecord& record) const;
  bool PostCountsAreReplies(const DomainOptions& options) const;
  std::optional<Time> ReadTime(size_t edge, const ExportClock& clock) const;
  void ReadTimes(const ExportClock& clock, ReasonCounts& adjusted, ExportRecord& record) const;

  std::bitset<2 * kElements> present_;
  std::array<Bytes, 2 * kElements> values_;
};

}  // namespace driftgate
