#include "daemon/sources/source_checkpoint.h"

#include <filesystem>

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
                        StableHash(identity))) {}

absl::StatusOr<std::string> CheckpointFile::Load() const {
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
  return found.state();
}

void CheckpointFile::Remove() const {
  std::error_code absent;
  std::filesystem::remove(path_, absent);
}

}  // namespace driftgate
