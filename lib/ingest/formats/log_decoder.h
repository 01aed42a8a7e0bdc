#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/read_context.h"
#include "lib/ingest/tables/cells.h"
#include "lib/ingest/tables/times.h"

namespace driftgate {

// One field of a log's record: its name, for messages, and its text, empty if it is absent.
struct LogField {
  std::string_view name;
  std::string_view text;
};

// What came of a TCP connection, from all the flags that each side sent.
v1::Outcome OutcomeOfFlags(uint8_t client, uint8_t server);
inline constexpr std::string_view kTcpFlagLetters = "FSRPA";

// Adds those of a lookup's answers that are addresses, once each and up to the limit.
void AddAddresses(const std::vector<std::string>& answers, NameSighting& lookup);

// Builds the flows of another monitor's log, field by field, and gives them the counter features.
// The first field that is absent or unreadable spoils its record, so a parser reads them all
// without checking and then calls Add.
class LogDecoder {
 public:
  static absl::StatusOr<LogDecoder> Create(ReadContext& context, RowReporter rows, TimeParser times,
                                           char decimal_mark = '.');
  // For a format that defines its own times and numbers.
  static absl::StatusOr<LogDecoder> ForLines(ReadContext& context, const std::string& file);

  const v1::FeatureSchema& schema() const { return schema_; }
  RowReporter& rows() { return rows_; }

  // Returns a blank record for the line with this number.
  FlowRecord& Begin(int64_t number);

  IpAddress Address(const LogField& field);
  uint64_t Count(const LogField& field, uint64_t most = INT64_MAX);
  Time Instant(const LogField& field);
  // The time that is `duration` seconds after the record's start.
  Time After(const LogField& duration);
  // Sets the record's protocol. One whose name is not known is counted, and has no number or ports.
  void Protocol(const LogField& field);
  // Sets the record's ports, if its protocol has any.
  void Ports(const LogField& src, const LogField& dest);
  // Sets an ICMP record's ports as the meter would.
  void IcmpPorts(uint8_t type, uint8_t code);
  // Makes IP bytes of the record's frame bytes.
  void RemoveLinkHeaders(size_t vlan_tags = 0);
  // Spoils the record: the field is not `what`.
  void Reject(const LogField& field, std::string_view what);

  bool spoiled() const { return spoiled_; }
  // Adds the record unless it is spoiled. Fails if the user must settle how its times are written.
  absl::Status Add(FlowBatch& batch);
  // The two halves of Add, for a parser that holds flows back. Finish mends the record's times and
  // id, and returns whether there is a record.
  absl::StatusOr<bool> Finish();
  void Add(const FlowRecord& flow, FlowBatch& batch) const;
  // For a flow that the parser has added itself.
  void ComputeFeatures(FlowBatch& batch, size_t row) const;

 private:
  LogDecoder(const FeatureSet& features, RowReporter rows, TimeParser times, char decimal_mark,
             const InputOptions& options);

  const FeatureSet* features_;
  v1::FeatureSchema schema_;
  RowReporter rows_;
  TimeParser times_;
  char decimal_mark_;
  size_t link_header_bytes_;
  bool needs_features_;
  FlowRecord record_;
  bool spoiled_ = false;
  absl::Status ambiguity_;
};

}  // namespace driftgate
