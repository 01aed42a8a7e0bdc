// describe_settings SETTINGS PAGE CONFIGURATION
// Writes driftgate.toml(5), and the configuration that is installed: every setting, commented out
// unless the file SETTINGS changes it.
#include <cstdlib>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

#include "lib/base/file.h"
#include "lib/config/settings.h"
#include "tools/manual/pages.h"

namespace driftgate {
namespace {

std::string Configuration(const Settings& settings) {
  const std::vector<std::string> defaults = absl::StrSplit(Settings().ToToml(), '\n');
  const std::vector<std::string> lines = absl::StrSplit(settings.ToToml(), '\n');
  std::string text =
      "# The settings of driftgated. One that is commented out shows its default.\n"
      "# `systemctl reload driftgated` applies what it can, and logs what needs a restart.\n";
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines[i];
    if (line.empty()) continue;
    if (line.starts_with('#') || line.starts_with('[')) {
      text += "\n" + line + "\n";
    } else {
      text += (line == defaults[i] ? "#" : "") + line + "\n";
    }
  }
  return text;
}

absl::Status Run(const std::vector<std::string>& paths) {
  if (paths.size() != 3) return InvalidArgument("give SETTINGS, PAGE and CONFIGURATION");
  Settings settings;
  RETURN_IF_ERROR(settings.LoadFile(paths[0]));
  RETURN_IF_ERROR(WriteFileAtomically(paths[1], manual::SettingsPage(Settings().ToToml())));
  return WriteFileAtomically(paths[2], Configuration(settings));
}

}  // namespace
}  // namespace driftgate

int main(int argc, char** argv) {
  const absl::Status status = driftgate::Run({argv + 1, argv + argc});
  if (status.ok()) return EXIT_SUCCESS;
  std::fprintf(stderr, "describe_settings: %s\n", driftgate::MessageOf(status).c_str());
  return EXIT_FAILURE;
}
