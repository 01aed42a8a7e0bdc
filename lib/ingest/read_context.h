#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/flow/source.h"
#include "lib/ingest/input_options.h"

namespace driftgate {

class Conversations;
struct ExportHistory;
struct OpenFlows;

// What the readers of one input's files share. It must outlive them.
struct ReadContext {
  InputOptions options;
  ReadReport& report;
  // The features that every file must give, once they are known.
  std::optional<v1::FeatureSchema> schema;
  // The labels that were taken for attacks only because they mean nothing else.
  ReasonCounts attack_words;
  // For each reason in `report.adjusted` that concerns a column, the counts by column.
  std::map<std::string, ReasonCounts, std::less<>> adjusted_columns;
  // What earlier files of exports and of packets left for the next, and whether one of the same
  // kind follows the file that is being opened.
  std::shared_ptr<ExportHistory> exports;
  std::shared_ptr<OpenFlows> open_flows;
  bool more_follow = false;
  // What a cloud's flow logs have said of each five-tuple in earlier files.
  std::shared_ptr<Conversations> conversations;
  // Whether the file that was opened last has a column for each feature, host features included.
  bool is_table = false;
  // Whether its parser reads lines ahead of the file's own, and whether it has left one to that.
  bool runs_ahead = false;
  bool deferred = false;

  const v1::FeatureSchema* expected() const { return schema ? &*schema : nullptr; }
  // Whether a file that could be read as a table is to give a monitor's flows instead.
  bool NeedsCounters() const;
  // Says a thing once, and only so many things: a followed folder never ends.
  void Warn(std::string warning);
};

// Accounts for the rows of one text file.
class RowReporter {
 public:
  // `unit` is "row" or "line".
  RowReporter(ReadContext& context, std::string file, std::string_view unit)
      : context_(context), file_(std::move(file)), unit_(unit) {}

  void MoveTo(int64_t number) { number_ = number; }
  int64_t number() const { return number_; }
  // `status`, with the row as its place.
  absl::Status Here(const absl::Status& status) const;

  // For a row that earlier rows bear on, or that later ones need: a parser that runs ahead leaves
  // it to the file's own, as it does all that are skipped or adjusted. Returns whether this is one.
  bool Defer() {
    context_.deferred = true;
    return runs_ahead();
  }
  bool runs_ahead() const { return context_.runs_ahead; }

  // Counts the row as left out. The first for each reason is shown with `explain()`.
  template <typename Explain>
  void Skip(std::string_view reason, Explain explain) {
    if (!Defer() && context_.report.skipped.Add(reason))
      context_.Warn(fmt::format("{}: {} {} is skipped: {}", file_, unit_, number_, explain()));
  }
  // For what is normal in its format, and needs no explaining.
  void Skip(std::string_view reason) {
    if (!Defer()) context_.report.skipped.Add(reason);
  }

  template <typename Explain>
  void Adjust(std::string_view reason, Explain explain) {
    if (!Defer() && context_.report.adjusted.Add(reason))
      context_.Warn(fmt::format("{}: {} {}: {}", file_, unit_, number_, explain()));
  }
  void Adjust(std::string_view reason) {
    if (!Defer()) context_.report.adjusted.Add(reason);
  }
  void AdjustIn(std::string_view reason, std::string_view column);

  // Sets the record's label and family from their cells, and notes the words that were seen.
  void Label(std::string_view label, std::string_view family, FlowRecord& record);

 private:
  struct LabelWord {
    std::string text;
    v1::Label label;
    bool is_guessed_attack;
  };

  LabelWord ReadLabelWord(std::string_view text);

  ReadContext& context_;
  // The first few that were seen.
  std::vector<LabelWord> label_words_;
  std::string file_;
  std::string_view unit_;
  int64_t number_ = 0;
};

// Sets `text` to at most kMaxTextBytes of valid UTF-8.
void AssignText(std::string_view cell, std::string& text);

}  // namespace driftgate
