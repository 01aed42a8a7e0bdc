// A folder of files, which may be compressed or archives, read at once and followed; and a
// follower's checkpoint. The input is cut into the checkpoint and the files at each "====".
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <absl/strings/str_split.h>

#include "lib/ingest/follow/follow.h"
#include "lib/ingest/inputs.h"
#include "tests/fuzz/text_input.h"

namespace driftgate {
namespace {

// A small file can unpack to a great deal.
constexpr int kMostBatches = 8;

void ReadFolderAtOnce(const std::string& folder, const InputOptions& options) {
  const auto inputs = Inputs::Open({folder}, options);
  if (!inputs.ok()) return;
  for (int i = 0; i < kMostBatches; ++i) {
    FlowBatch batch((*inputs)->schema());
    if (!(*inputs)->Read(batch, 3).ok() || batch.blank()) return;
    RequireSoundText(batch);
  }
}

void FollowFolder(const std::string& folder, const InputOptions& options, std::string checkpoint) {
  const v1::FeatureSchema schema = FindFeatureSet("counters.v1").value()->Schema();
  ReadReport report;
  for (int i = 0; i < kMostBatches; ++i) {
    const auto source = Follow(folder, options, schema, checkpoint, report);
    Require(source.ok() || i == 0, "a follower reads its own checkpoint");
    if (!source.ok()) return;
    FlowBatch batch(schema);
    (*source)->Poll(batch, 3, {}, WallTime() + std::chrono::minutes(1)).IgnoreError();
    RequireSoundText(batch);
    if (batch.blank()) return;
    checkpoint = (*source)->Checkpoint();
  }
}

void FuzzFolder(const std::string& input) {
  const auto folder =
      std::filesystem::temp_directory_path() / fmt::format("driftgate-fuzz-{}", getpid());
  std::filesystem::create_directory(folder);
  const std::vector<std::string> parts = absl::StrSplit(input, absl::MaxSplits("====", 4));
  for (size_t i = 1; i < parts.size(); ++i) std::ofstream(folder / std::string(i, 'x')) << parts[i];
  const InputOptions options{.sightings = true};
  ReadFolderAtOnce(folder, options);
  FollowFolder(folder, options, parts[0]);
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace driftgate

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  driftgate::FuzzFolder({data, data + size});
  return 0;
}
