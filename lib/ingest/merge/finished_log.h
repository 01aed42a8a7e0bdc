#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "lib/ingest/files/survey.h"
#include "lib/ingest/merge/staged_log.h"

namespace driftgate {

// A file in any format that is read once, to its end. It is open only from its first use until
// then. Errors name it. Not thread-safe.
class FinishedLog final : public StagedLog {
 public:
  // What it consumes of the file as stored is added to `bytes_read`. Both references must outlive
  // this.
  FinishedLog(const FileSurvey& survey, ReadContext& context, int64_t& bytes_read)
      : file_(survey.file), content_(survey.content), context_(context), bytes_read_(bytes_read) {}

  // Returns the features that it gives.
  absl::StatusOr<v1::FeatureSchema> Open();

  // A caller with nothing to merge may use this directly.
  absl::StatusOr<Supply> Fill(FlowBatch& batch, size_t limit) override;

 private:
  absl::StatusOr<std::unique_ptr<FlowSource>> OpenReader();

  InputFile file_;
  FileContent content_;
  ReadContext& context_;
  // For a log of names, which goes with flows of any features.
  std::optional<ReadContext> own_context_;
  int64_t& bytes_read_;
  int64_t bytes_counted_ = 0;
  bool ended_ = false;
  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<FlowSource> source_;
};

}  // namespace driftgate
