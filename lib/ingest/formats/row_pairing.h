// Makes flows of the rows of a cloud's or a collector's flow log. Such a log has a row for each
// direction of a conversation, for each minute or so that it lasts, and for each interface that it
// passes, in no strict order. Read as they are, a server's replies would look like a scan, and a
// long connection like a beacon.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/capture/recent_map.h"
#include "lib/flow/feature_sets.h"
#include "lib/ingest/formats/log_decoder.h"
#include "lib/ingest/formats/netflow/record.h"
#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

struct FlowRow {
  // Azure logs a connection's beginning without counters, and what it carried in later rows.
  enum class Part : uint8_t { kAny, kBeginning, kLater };

  // The row of a record as it was read, with the source's counters as `packets_fwd` and
  // `bytes_fwd`.
  static FlowRow Of(const FlowRecord& flow);

  ExportRecord record;
  // Stands for the interface or router that logged it.
  uint64_t observer = 0;
  // The end whose packets a firewall denied.
  std::optional<Endpoint> denied;
  Part part = Part::kAny;
  bool has_ports = false;
  // Whether `record.start` is the first packet's time, and not that of a logging interval.
  bool exact_start = false;
  // Whether the counters are estimates from a sample of the packets.
  bool sampled = false;
  // Whether the row itself shows that the other end took part.
  bool answered = false;
  v1::Label label = v1::LABEL_UNSPECIFIED;
  std::string family;
  std::string source_id;
};

// What is remembered of a five-tuple from one file to the next.
struct Conversation {
  // Whose rows count, for what the low end and the high end sent.
  std::array<std::optional<uint64_t>, 2> observers;
  Time last_row;
  // Of its latest flow, if the server took part in that.
  std::optional<Endpoint> client;
  Time last_start;
  Time last_end;
};
class Conversations : public RecentMap<FlowKey, Conversation> {};

// Pairs the rows of one file, and gives their flows in order of start. It holds a bounded number of
// rows. Not thread-safe.
class RowPairer {
 public:
  // `context` must outlive this.
  static absl::StatusOr<RowPairer> Create(ReadContext& context);

  // Adds to `batch` at most one flow: the earliest, if no later row can change it.
  void Add(FlowRow row, FlowBatch& batch);
  // Waits for no more rows, and adds flows until `batch` is full(limit).
  void Flush(FlowBatch& batch, size_t limit);
  bool empty() const { return unsorted_.empty() && open_.empty(); }

 private:
  struct Numbered {
    FlowRow row;
    int64_t number;
  };

  RowPairer(const FeatureSet& features, ReadContext& context)
      : features_(&features), context_(&context) {}

  static bool ComesLater(const Numbered& a, const Numbered& b);
  Conversation& ConversationOf(const FlowKey& key);
  // No more rows that start before `sorted_until` are waited for.
  bool Take(FlowBatch& batch, Time sorted_until);
  void JoinEarliest();
  void Finish(FlowRow& row, FlowBatch& batch);

  const FeatureSet* features_;
  ReadContext* context_;
  // A heap with the earliest start on top.
  std::vector<Numbered> unsorted_;
  int64_t rows_ = 0;
  // Flows that a later row may still join, by start, and the latest of them for each five-tuple.
  std::deque<FlowRow> open_;
  absl::flat_hash_map<FlowKey, FlowRow*> latest_;
  // The start of the row that was joined last.
  Time clock_;
};

// What the parsers of such logs have in common, unless they are tables.
class PairingParser : public LineParser {
 public:
  template <typename Parser>
  static absl::StatusOr<std::unique_ptr<LineParser>> Open(ReadContext& context, RowReporter rows) {
    ASSIGN_OR_RETURN(TimeParser times, TimeParser::Create("auto", "UTC", "epoch"));
    ASSIGN_OR_RETURN(LogDecoder decoder,
                     LogDecoder::Create(context, std::move(rows), std::move(times)));
    ASSIGN_OR_RETURN(RowPairer pairer, RowPairer::Create(context));
    return std::make_unique<Parser>(std::move(decoder), std::move(pairer));
  }

  PairingParser(LogDecoder decoder, RowPairer pairer)
      : decoder_(std::move(decoder)), pairer_(std::move(pairer)) {}

  const v1::FeatureSchema& schema() const final { return decoder_.schema(); }
  bool HoldsBack() const final { return !pairer_.empty(); }
  void Flush(FlowBatch& batch, size_t limit) final { pairer_.Flush(batch, limit); }
  bool saves_what_it_holds() const final { return false; }

 protected:
  LogDecoder& decoder() { return decoder_; }
  RowPairer& pairer() { return pairer_; }

 private:
  LogDecoder decoder_;
  RowPairer pairer_;
};

}  // namespace driftgate
