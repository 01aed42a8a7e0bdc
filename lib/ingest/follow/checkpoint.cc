#include "lib/ingest/follow/checkpoint.h"

#include <algorithm>
#include <sstream>

#include "lib/base/text.h"
#include "lib/ingest/lines.h"

namespace driftgate {
namespace {

constexpr std::string_view kFirstFormLine = "follow 1\n";

bool ParseFirstForm(std::string_view text, internal::FollowCheckpoint& checkpoint) {
  std::istringstream lines{std::string(text)};
  lines.imbue(std::locale::classic());
  checkpoint.set_by_inode(true);
  while (lines.peek() != EOF) {
    uint64_t inode = 0;
    int64_t offset = 0;
    int64_t count = 0;
    uint64_t mark = 0;
    lines >> inode >> offset >> count >> mark;
    internal::FollowedLogPlace& place = *checkpoint.add_logs();
    if (!std::getline(lines.ignore(), *place.mutable_parser_state())) return false;
    place.set_inode(inode);
    place.set_offset(offset);
    place.set_lines(count);
    place.set_mark(mark);
    place.set_content(static_cast<uint32_t>(FileContent::kFlows));
  }
  return true;
}

bool IsSound(const internal::FollowedLogPlace& place) {
  return place.offset() >= 0 && place.lines() >= 0 &&
         place.content() <= static_cast<uint32_t>(FileContent::kUnknown);
}

}  // namespace

absl::StatusOr<internal::FollowCheckpoint> ParseFollowCheckpoint(std::string_view text) {
  internal::FollowCheckpoint checkpoint;
  bool parsed = text.empty();
  if (text.starts_with(kFollowCheckpointLine)) {
    parsed = checkpoint.ParseFromString(std::string(text.substr(kFollowCheckpointLine.size())));
  } else if (text.starts_with(kFirstFormLine)) {
    parsed = ParseFirstForm(text.substr(kFirstFormLine.size()), checkpoint);
  } else if (!text.empty()) {
    return FailedPrecondition("its saved offsets are in the form {}, and this version reads {}",
                              Quote(TakeLine(text)), Quote(Trim(kFollowCheckpointLine)));
  }
  if (!parsed || !std::ranges::all_of(checkpoint.logs(), IsSound))
    return DataLoss("its saved offsets are damaged");
  return checkpoint;
}

}  // namespace driftgate
