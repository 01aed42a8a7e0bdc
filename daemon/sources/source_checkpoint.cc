#include "daemon/sources/source_checkpoint.h"

#include "lib/base/codec.h"
#include "lib/base/enum_name.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr uint32_t kCheckpointFormat = 1;
constexpr size_t kMaxCheckpointBytes = 256 << 20;

}  // namespace

CheckpointFile::CheckpointFile(const std::string& state_dir, v1::SourceKind kind,
                               const std::string& identity)
    : path_(fmt::format("{}/{}-{:016x}.checkpoint", state_dir, EnumName(kind),
                        StableHash(identity))) {
  stored_.set_format(kCheckpointFormat);
  stored_.set_kind(kind);
  stored_.set_name(identity);
}

absl::StatusOr<std::string> CheckpointFile::Load() {
  const absl::StatusOr<std::string> frame = ReadFile(path_, kMaxCheckpointBytes);
  if (absl::IsNotFound(frame.status())) return "";
  RETURN_IF_ERROR(frame.status());
  const absl::StatusOr<std::string> bytes = Decompress(*frame, kMaxCheckpointBytes);
  internal::SourceCheckpoint found;
  if (!bytes.ok() || !found.ParseFromString(*bytes))
    return DataLoss("{} is damaged", Printable(path_));
  if (found.format() != kCheckpointFormat) {
    return FailedPrecondition(
        "{} is of format {}, and this release reads {}; upgrade, or remove it to start afresh",
        Printable(path_), found.format(), kCheckpointFormat);
  }
  stored_.set_state(found.state());
  return found.state();
}

absl::Status CheckpointFile::Save(const std::string& state) {
  if (state == stored_.state()) return absl::OkStatus();
  internal::SourceCheckpoint next = stored_;
  next.set_state(state);
  RETURN_IF_ERROR(WriteFileAtomically(path_, Compress(next.SerializeAsString())));
  stored_ = std::move(next);
  return absl::OkStatus();
}

}  // namespace driftgate
