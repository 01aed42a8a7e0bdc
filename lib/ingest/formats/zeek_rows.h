#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lib/ingest/formats/log_decoder.h"
#include "lib/ingest/lines.h"
#include "lib/ingest/merge/open_connections.h"
#include "lib/ingest/merge/recent_ids.h"

namespace driftgate {

class PlainConnRow;

inline bool IsZeekTrue(std::string_view text) {
  return text.starts_with('T') || text.starts_with('t') || text == "1";
}

// Of a TCP connection, from its `history` or else its `conn_state`.
v1::Outcome OutcomeOfConnection(std::string_view history, std::string_view state);

// What the rows of Zeek's logs mean. A subclass splits TSV or JSON into the fields.
class ZeekRows : public LineParser {
 public:
  // A conn log has those before kUid.
  enum Name : uint8_t {
    kTs,
    kOrigH,
    kOrigP,
    kRespH,
    kRespP,
    kProto,
    kOrigPkts,
    kOrigIpBytes,
    kRespPkts,
    kRespIpBytes,
    kDuration,
    kUid,
    kIpProto,
    kConnState,
    kHistory,
    kLocalOrig,
    kLocalResp,
    kLabel,
    kFamily,
    kFamilyOfIot23,
    kPath,
    kQuery,
    kQtype,
    kRcode,
    kAnswers,
    kServerName,
    kHost,
    kUri,
    kNames,
  };

  const v1::FeatureSchema& schema() const override { return decoder_.schema(); }
  bool HoldsBack() const override { return open_.has_news(); }
  void Flush(FlowBatch& batch, size_t limit) override;
  FileContent content() const override { return content_; }
  bool has_unique_ids() const override { return true; }
  void ListOpenConnections() override { lists_open_ = true; }
  bool can_run_ahead() const override { return true; }
  bool Admit(const FlowRecord* flow, FlowBatch& batch) override;

 protected:
  // Rows that do not say which log they are of are of the one that `file` is named for.
  ZeekRows(LogDecoder decoder, const InputOptions& options, const std::string& file);

  // Which names, if any, a log with these fields gives.
  template <typename Has>
  static v1::NameSource NameSourceOf(Has has) {
    if (!has(kTs) || !has(kOrigH) || !has(kRespH)) return v1::NAME_SOURCE_UNSPECIFIED;
    if (has(kQuery)) return v1::NAME_SOURCE_DNS;
    if (has(kServerName)) return v1::NAME_SOURCE_TLS;
    return has(kHost) && has(kUri) ? v1::NAME_SOURCE_HTTP : v1::NAME_SOURCE_UNSPECIFIED;
  }

  // These take the row that is in the fields. `path` is its log's name, if it says.
  absl::Status AddConnection(std::string_view path, FlowRecord& flow, FlowBatch& batch);
  void AddName(v1::NameSource source, FlowBatch& batch);
  virtual std::vector<std::string> Answers() = 0;

  // The same for a line of a log that is no listing. False, with nothing done, unless it is plain.
  bool AddPlainConnection(PlainConnRow& plain, std::string_view line, FlowBatch& batch);
  bool IsListing(std::string_view path) const;

  // Notes that the file has rows of a conn log, or of names.
  void NoteConnections(std::string_view path);
  void Note(FileContent content);

  std::string SaveOpen() const;
  void RestoreOpen(std::string_view saved);

  LogDecoder& decoder() { return decoder_; }
  std::span<LogField> fields() { return fields_; }
  bool wants_names() const { return wants_names_; }

 private:
  void ReadProtocol(FlowRecord& flow);
  void NoteClosed(const FlowRecord& flow);
  void AddOnce(bool is_listing, const FlowRecord& flow, FlowBatch& batch);

  LogDecoder decoder_;
  std::array<LogField, kNames> fields_;
  bool wants_names_;
  bool named_as_listing_;
  bool lists_open_ = false;
  FileContent content_ = FileContent::kOtherLog;
  // For a stream that mixes conn with open_conn, as `zcat *` does.
  OpenConnections open_;
  RecentIds closed_{OpenConnections::kMaxConnections};
};

}  // namespace driftgate
