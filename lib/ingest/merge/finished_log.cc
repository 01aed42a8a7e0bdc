#include "lib/ingest/merge/finished_log.h"

#include <utility>

#include "lib/ingest/formats/formats.h"
#include "lib/ingest/line_blocks.h"
#include "lib/ingest/tables/csv_rows.h"

namespace driftgate {

absl::StatusOr<v1::FeatureSchema> FinishedLog::Open() {
  ASSIGN_OR_RETURN(stream_, ByteStream::OpenAny(file_));
  absl::StatusOr<std::unique_ptr<FlowSource>> source = OpenReader();
  // Damaged compression is the cause of whatever the reader made of it.
  if (!source.ok()) RETURN_IF_ERROR(At(file_.name(), stream_->status()));
  ASSIGN_OR_RETURN(source_, At(file_.name(), std::move(source)));
  return source_->schema();
}

absl::StatusOr<std::unique_ptr<FlowSource>> FinishedLog::OpenReader() {
  RETURN_IF_ERROR(stream_->RequireContent());
  if (content_ != FileContent::kNames && content_ != FileContent::kOpenConnections)
    return OpenSource(*stream_, file_.name(), context_);
  if (content_ == FileContent::kNames) {
    const InputOptions& options = context_.options;
    own_context_.emplace(ReadContext{
        {.lanes = options.lanes, .sightings = true, .csv = options.csv}, context_.report});
  }
  return ReadLog(*stream_, std::bind_front(OpenBesideFlows, WholeLinesOf(*stream_), file_.name()),
                 own_context_ ? *own_context_ : context_);
}

absl::StatusOr<StagedLog::Supply> FinishedLog::Fill(FlowBatch& batch, size_t limit) {
  if (ended_) return Supply::kDry;
  if (!source_) RETURN_IF_ERROR(Open().status());
  const absl::Status status = source_->Read(batch, limit);
  const int64_t consumed = stream_->stored_bytes_read();
  bytes_read_ += consumed - std::exchange(bytes_counted_, consumed);
  if (status.ok() && batch.full(limit)) return Supply::kReady;
  ended_ = true;
  source_.reset();
  const std::unique_ptr<ByteStream> stream = std::move(stream_);
  RETURN_IF_ERROR(At(file_.name(), stream->status().ok() ? status : stream->status()));
  return Supply::kDry;
}

}  // namespace driftgate
