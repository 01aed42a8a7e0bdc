#include "lib/config/short_file.h"

#include <algorithm>
#include <sstream>

#include "lib/base/text.h"
#include "lib/config/setting_ranks.h"
#include "lib/config/settings.h"
#include "lib/config/toml_file.h"

namespace driftgate {
namespace {

void AddValues(const toml::table& table, const std::string& prefix, SettingValues& values) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const toml::table* section = node.as_table()) {
      AddValues(*section, key + ".", values);
    } else {
      std::ostringstream text;
      text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
      values[FoldName(key)] = text.str();
    }
  }
}

std::string SectionOf(std::string_view key) {
  const size_t dot = key.find('.');
  return std::string(key.substr(0, dot == std::string_view::npos ? 0 : dot));
}

}  // namespace

absl::StatusOr<SettingValues> ReadSettingValues(const std::string& path) {
  RETURN_IF_ERROR(Settings().LoadFile(path));
  ASSIGN_OR_RETURN(const toml::table table, ReadToml(path));
  SettingValues folded;
  AddValues(table, "", folded);
  SettingValues values;
  for (const SettingEntry& entry : Settings().List()) {
    if (const auto found = folded.find(FoldName(entry.key)); found != folded.end())
      values[entry.key] = found->second;
  }
  return values;
}

std::string ShortFile(const SettingValues& values) {
  std::vector<SettingEntry> entries = Settings().List();
  std::erase_if(entries, [&](const SettingEntry& entry) { return !values.contains(entry.key); });
  Require(entries.size() == values.size(), "every key is a setting's");
  // TOML wants the keys outside any section first.
  std::ranges::stable_sort(entries, {}, [](const SettingEntry& entry) {
    const std::string section = SectionOf(entry.key);
    return std::pair(!section.empty(), std::ranges::find(kFirstSettings, section, SectionOf) -
                                           kFirstSettings.begin());
  });
  std::string text;
  std::string section;
  for (const SettingEntry& entry : entries) {
    if (std::exchange(section, SectionOf(entry.key)) != SectionOf(entry.key))
      text += fmt::format("\n[{}]\n", section);
    text += fmt::format("# {}\n{} = {}\n", entry.help, entry.key.substr(entry.key.find('.') + 1),
                        values.at(entry.key));
  }
  return text;
}

}  // namespace driftgate
