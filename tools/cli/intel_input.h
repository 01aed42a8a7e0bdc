#pragma once

#include <string>
#include <vector>

#include "tools/cli/cli.h"

namespace driftgate {

// --indicators, --assets and --owners, for the commands that detect without a daemon.
class IntelInput {
 public:
  void Declare(CLI::App& command, Cli& cli);
  // Reads the files into `options`, and warns of what it passes over.
  absl::Status Load(DetectionOptions& options) const;

  const std::vector<std::string>& lists() const { return lists_; }
  // `others`, and every file that Load reads.
  std::vector<std::string> Files(const DetectionOptions& options,
                                 std::vector<std::string> others) const;

 private:
  std::vector<std::string> lists_;
};

// Its bytes as they are. "-" is standard input.
absl::StatusOr<std::string> ReadIndicatorFile(const std::string& path);
// The file's name, without its folder.
std::string SourceOfFile(const std::string& path);
void WarnOfRejected(const std::string& path, const std::vector<std::string>& problems,
                    int64_t rejected);

}  // namespace driftgate
