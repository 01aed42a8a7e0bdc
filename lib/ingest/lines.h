// Formats that hold one record to a line. The same parser reads a finished file and a growing one.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/flow/source.h"
#include "lib/ingest/byte_stream.h"

namespace driftgate {

inline constexpr size_t kMaxLogLineBytes = 1 << 20;
// This many readable bytes follow every line, because simdjson reads in blocks.
inline constexpr size_t kLinePadding = 64;

// Stored in checkpoints by number.
enum class FileContent : uint8_t {
  kEmpty,
  // A monitor's log of flows, which may have sightings among them.
  kFlows,
  // Zeek's dns, ssl and http logs; its open_conn and conn_long; and the rest.
  kNames,
  kOpenConnections,
  kOtherLog,
  // Text that may be a table whose own columns are the features.
  kTable,
  // A capture, or an exporter's messages.
  kBinaryTraffic,
  kArchive,
  kUnknown,
};

struct RawLine {
  std::string_view text;
  // With its ending.
  size_t size;
  // If not, it stops at a run of NULs, such as a crash or a truncation leaves.
  bool is_ended;
};

// The first line of `text`, unless more of it may follow. A line that NULs cut short keeps one of
// them, so that its last value is not taken for whole.
std::optional<RawLine> FirstLineOf(std::string_view text, char ending = '\n');

// Lines that all end in a bare carriage return are still lines.
inline char LineEndingOf(std::string_view head) {
  return head.find('\n') == std::string_view::npos ? '\r' : '\n';
}

absl::Status LineTooLong(int64_t number);

// Turns the lines of one file into flows and sightings. Not thread-safe.
class LineParser {
 public:
  virtual ~LineParser() = default;

  virtual const v1::FeatureSchema& schema() const = 0;

  // A format whose records are not lines cuts them here, and is then given each as a line.
  virtual std::optional<RawLine> FirstRecordOf(std::string_view text, char ending) const {
    return FirstLineOf(text, ending);
  }

  // Adds the line's flow, if it holds one. A bad line is counted; an error means that no later line
  // can be trusted either. `line` is a LineContent, and `number` counts from 1.
  virtual absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) = 0;

  // Whether a record waits for a later line, as a DNS query does for its answer.
  virtual bool HoldsBack() const { return false; }
  // Gives up waiting, and adds such records until `batch` is full(limit).
  virtual void Flush(FlowBatch& /*batch*/, size_t /*limit*/) {}

  // What the lines so far have been.
  virtual FileContent content() const { return FileContent::kFlows; }
  // Whether a flow's source id tells it from every other flow, in any file.
  virtual bool has_unique_ids() const { return false; }
  // Makes a flow of every listing of an open connection, for a caller that has OpenConnections.
  virtual void ListOpenConnections() {}

  // What earlier lines have taught it that the head of the file does not, and what it holds back.
  virtual std::string State() const { return {}; }
  // If not, a new parser is given the lines again from where this one last held nothing back.
  virtual bool saves_what_it_holds() const { return true; }
  // Lets a new parser go on from where the one that gave `state` stood.
  virtual void Resume(std::string_view /*state*/) {}

  // Whether other parsers may read lines ahead of this one; see RowReporter::Defer. They add at
  // most one record for a line.
  virtual bool can_run_ahead() const { return false; }
  // The part of State that says how lines are laid out. Resume takes it too.
  virtual std::string Layout() const { return {}; }
  // Stands in for Parse, for a line that another parser has read: it does all but add the line's
  // record. `flow` is null if that is no flow. False if the line must be parsed after all.
  virtual bool Admit(const FlowRecord* /*flow*/, FlowBatch& /*batch*/) { return false; }
};

// Without a byte-order mark or a line ending. Empty for a blank line.
std::string_view LineContent(std::string_view line);

// Removes the first line from `text` and returns its content.
std::string_view TakeLine(std::string_view& text);

Time TimeOf(const Sighting& sighting);

// Gives `parser` every line of `stream`, which must outlive the source.
std::unique_ptr<FlowSource> ReadLines(ByteStream& stream, std::unique_ptr<LineParser> parser);

}  // namespace driftgate
