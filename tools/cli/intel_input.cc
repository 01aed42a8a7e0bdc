#include "tools/cli/intel_input.h"

#include <filesystem>

#include "lib/base/text.h"
#include "lib/intel/directory.h"
#include "lib/intel/indicator_reader.h"
#include "lib/intel/indicator_set.h"
#include "tools/cli/output.h"

namespace driftgate {

absl::StatusOr<std::string> ReadIndicatorFile(const std::string& path) {
  return ReadFile(path == "-" ? "/dev/stdin" : path, kMaxIndicatorFileBytes);
}

std::string SourceOfFile(const std::string& path) {
  return ValidUtf8(Printable(std::filesystem::path(path).filename().string())
                       .substr(0, kMaxIndicatorSourceBytes));
}

void WarnOfRejected(const std::string& path, const std::vector<std::string>& problems,
                    int64_t rejected) {
  constexpr int64_t kShown = 20;
  const int64_t shown = std::min<int64_t>(std::ssize(problems), kShown);
  for (int64_t i = 0; i < shown; ++i) Warn(fmt::format("{}: {}", Printable(path), problems[i]));
  if (rejected > shown) Warn(fmt::format("{}: and {} more", Printable(path), rejected - shown));
}

void IntelInput::Declare(CLI::App& command, Cli& cli) {
  command
      .add_option("--indicators", lists_,
                  "A list of bad addresses, networks and domains; may be repeated")
      ->allow_extra_args(false)
      ->type_name("FILE");
  cli.AddSettingFlag(command, "--assets", "network.assets", "FILE.csv", "Hosts' names and roles");
  cli.AddSettingFlag(command, "--owners", "network.owners", "FILE.mmdb", "Who owns each address");
}

absl::Status IntelInput::Load(DetectionOptions& options) const {
  if (!options.assets_path.empty() || !options.owners_path.empty()) {
    std::vector<std::string> warnings;
    ASSIGN_OR_RETURN(options.directory,
                     Directory::Load(options.assets_path, options.owners_path, warnings));
    for (const std::string& warning : warnings) Warn(warning);
  }
  std::vector<Indicators> lists;
  for (const std::string& path : lists_) {
    ASSIGN_OR_RETURN(const std::string file, ReadIndicatorFile(path));
    ASSIGN_OR_RETURN(IndicatorReading reading,
                     At(Printable(path), ReadIndicators(file, options.home)));
    WarnOfRejected(path, reading.problems, reading.rejected);
    reading.list.head().set_source(SourceOfFile(path));
    lists.push_back(std::move(reading.list));
  }
  if (!lists.empty()) options.indicators = std::make_shared<const IndicatorSet>(std::move(lists));
  return absl::OkStatus();
}

std::vector<std::string> IntelInput::Files(const DetectionOptions& options,
                                           std::vector<std::string> others) const {
  others.insert(others.end(), lists_.begin(), lists_.end());
  others.insert(others.end(), {options.assets_path, options.owners_path});
  return others;
}

}  // namespace driftgate
