// describe_settings SETTINGS PAGE CONFIGURATION
// Writes driftgate.toml(5), and the configuration that is installed: every setting, commented out
// unless the file SETTINGS changes it.
#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "lib/base/file.h"
#include "lib/config/setting_ranks.h"
#include "lib/config/settings.h"
#include "tools/manual/pages.h"

namespace driftgate {
namespace {

size_t RankOf(const SettingEntry& entry) {
  return std::ranges::find(kFirstSettings, entry.key) - kFirstSettings.begin();
}

// Each key has its section's name before it, since TOML cannot come back to a section.
std::string Configuration(const Settings& settings) {
  std::vector<SettingEntry> entries = settings.List();
  std::ranges::stable_sort(entries, {}, RankOf);
  std::string text =
      "# The settings of driftgated. One that is commented out shows its default.\n"
      "# `sudo driftgate init` replaces this file with a short one that suits the machine.\n"
      "# After an edit: `sudo systemctl restart driftgated`, then `sudo driftgate doctor`.\n"
      "# `alerts.file` here is `file` below `[alerts]` elsewhere. Keep to this form in this file.\n"
      "\n## The first settings: all that most sites need.\n";
  bool in_first = true;
  for (const SettingEntry& entry : entries) {
    if (!entry.is_listed) continue;
    if (RankOf(entry) == kFirstSettings.size() && std::exchange(in_first, false))
      text += "\n\n## All other settings.\n";
    text += fmt::format("\n# {}\n{}{} = {}\n", entry.help, entry.is_default ? "#" : "", entry.key,
                        entry.value);
  }
  return text;
}

std::string Page() {
  std::vector<SettingEntry> entries = Settings().List();
  std::ranges::stable_sort(entries, {}, RankOf);
  std::string first;
  for (const SettingEntry& entry : entries) {
    if (RankOf(entry) < kFirstSettings.size())
      first += fmt::format("# {}\n{} = {}\n", entry.help, entry.key, entry.value);
  }
  return manual::SettingsPage(first, Settings().ToToml());
}

absl::Status Run(const std::vector<std::string>& paths) {
  if (paths.size() != 3) return InvalidArgument("give SETTINGS, PAGE and CONFIGURATION");
  Settings settings;
  RETURN_IF_ERROR(settings.LoadFile(paths[0]));
  RETURN_IF_ERROR(WriteFileAtomically(paths[1], Page()));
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
