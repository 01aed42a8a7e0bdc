#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/flow/source.h"
#include "lib/ingest/input_options.h"

namespace driftgate {

std::vector<std::string> InputFormats();

// Files, folders, tar archives and standard input ("-") as one stream of flows, in the order of an
// InputPlan. Errors name the file. Host context carries over from each file to the next.
class Inputs final : public FlowSource {
 public:
  // Every file must give the `expected` features or, without them, those of the first file.
  static absl::StatusOr<std::unique_ptr<Inputs>> Open(const std::vector<std::string>& paths,
                                                      const InputOptions& options,
                                                      const v1::FeatureSchema* expected = nullptr);

  ~Inputs() override;

  const v1::FeatureSchema& schema() const override;
  // Fails at the end if no file held a flow, unless the caller listens for signature alerts.
  absl::Status Read(FlowBatch& batch, size_t limit) override;

  const ReadReport& report() const;
  // The labels that were taken for attacks only because they mean nothing else.
  const ReasonCounts& attack_words() const;
  // One of the report's adjusted counts, by column; empty if it concerns no column.
  ReasonCounts AdjustedColumns(std::string_view reason) const;
  // With folders listed.
  const std::vector<std::string>& files() const;
  // The share that has been read; nothing if the size is unknown, as a pipe's is.
  std::optional<double> progress() const;

 private:
  class Reader;
  explicit Inputs(const InputOptions& options);

  std::unique_ptr<Reader> reader_;
};

// For an input that lacks a class: the labels that it holds, and the flags that would help.
std::string LabelAdvice(const ReadReport& report);

}  // namespace driftgate
