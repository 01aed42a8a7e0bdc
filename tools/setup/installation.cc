#include "tools/setup/installation.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <map>
#include <sstream>

#include <absl/strings/numbers.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

namespace fs = std::filesystem;

// In the order in which systemd looks.
constexpr std::array kUnitFolders = {"/etc/systemd/system", "/run/systemd/system",
                                     "/usr/local/lib/systemd/system", "/lib/systemd/system",
                                     "/usr/lib/systemd/system"};

using UnitKeys = std::map<std::string, std::vector<std::string>>;

// Each key's words add up, and an empty value clears them.
void ReadUnitFile(const fs::path& path, UnitKeys& keys) {
  std::istringstream lines(ReadFile(path, 1 << 20).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    std::vector<std::string>& words =
        keys[std::string(Trim(std::string_view(line).substr(0, equals)))];
    if (Trim(std::string_view(line).substr(equals + 1)).empty()) words.clear();
    std::istringstream value(line.substr(equals + 1));
    for (std::string word; value >> std::quoted(word);) words.push_back(word);
  }
}

ServiceUnit UnitOf(UnitKeys keys) {
  const auto last = [&](const char* key) { return keys[key].empty() ? "" : keys[key].back(); };
  const auto is_on = [&](const char* key) {
    bool on = false;
    return last(key) == "on" || (absl::SimpleAtob(last(key), &on) && on);
  };
  ServiceUnit unit{.user = last("User"),
                   .groups = keys["SupplementaryGroups"],
                   .capabilities = keys["AmbientCapabilities"],
                   .protect_home = is_on("ProtectHome") ? "yes" : last("ProtectHome"),
                   .private_tmp = is_on("PrivateTmp"),
                   .strict = last("ProtectSystem") == "strict"};
  if (!last("Group").empty()) unit.groups.push_back(last("Group"));
  const std::vector<std::string>& command = keys["ExecStart"];
  if (const auto flag = std::ranges::find(command, "--config"); command.end() - flag >= 2)
    unit.config = *(flag + 1);

  const auto add = [&](const char* key, const char* before, std::vector<std::string>& paths) {
    for (const std::string& word : keys[key]) {
      const std::string path = word.substr(0, word.find(':'));
      paths.push_back(before + path.substr(path.starts_with('-') ? 1 : 0));
    }
  };
  add("StateDirectory", "/var/lib/", unit.writable);
  add("LogsDirectory", "/var/log/", unit.writable);
  add("ReadWritePaths", "", unit.writable);
  add("BindPaths", "", unit.writable);
  add("BindPaths", "", unit.bound);
  add("BindReadOnlyPaths", "", unit.bound);
  return unit;
}

std::optional<ServiceUnit> ReadUnit(const Installation& installation) {
  std::optional<fs::path> unit_file;
  std::map<std::string, fs::path> drop_ins;
  for (const char* name : kUnitFolders) {
    const fs::path folder = installation.Rooted(name);
    std::error_code error;
    if (!unit_file && fs::exists(folder / "driftgated.service", error))
      unit_file = folder / "driftgated.service";
    for (fs::directory_iterator entry(folder / "driftgated.service.d", error), end;
         !error && entry != end; entry.increment(error)) {
      if (entry->path().extension() == ".conf")
        drop_ins.emplace(entry->path().filename(), entry->path());
    }
  }
  if (!unit_file) return std::nullopt;
  UnitKeys keys;
  ReadUnitFile(*unit_file, keys);
  for (const auto& [name, path] : drop_ins) ReadUnitFile(path, keys);
  return UnitOf(std::move(keys));
}

// An installation from source keeps it below its prefix.
fs::path UsualConfiguration(const Installation& installation) {
  std::error_code error;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  const fs::path beside = prefix / "etc/driftgate/driftgate.toml";
  return !installation.has_root() && fs::exists(beside, error)
             ? beside
             : installation.Rooted("/etc/driftgate/driftgate.toml");
}

}  // namespace

fs::path WholePath(const fs::path& path) {
  std::error_code error;
  return fs::absolute(path / "", error).lexically_normal().parent_path();
}

fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(WholePath(path), error);
  return error ? WholePath(path) : real;
}

bool IsBelow(const fs::path& path, const fs::path& folder) {
  return std::mismatch(path.begin(), path.end(), folder.begin(), folder.end()).second ==
         folder.end();
}

Installation Installation::Find(const std::string& root, const std::string& config) {
  Installation found;
  found.root_ = root.empty() ? "/" : RealPath(root);
  std::optional<ServiceUnit> unit = ReadUnit(found);
  const fs::path usual = unit && !unit->config.empty() ? found.Rooted(found.Unrooted(unit->config))
                                                       : UsualConfiguration(found);
  found.config_ = config.empty() ? usual : WholePath(config);
  // Someone who installed it below a prefix of their own starts the daemon themselves.
  const bool may_be_service = unit || found.has_root() || geteuid() == 0;
  found.is_for_service_ = may_be_service && RealPath(found.config_) == RealPath(usual);
  if (found.is_for_service_) found.unit_ = std::move(unit);
  return found;
}

bool Installation::has_systemd() const {
  return unit_ && !has_root() && access("/run/systemd/system", F_OK) == 0;
}

fs::path Installation::Rooted(const fs::path& path) const { return root_ / path.relative_path(); }

fs::path Installation::Unrooted(const fs::path& path) const {
  return IsBelow(path, root_) ? WholePath("/" / path.lexically_relative(root_)) : path;
}

std::string Installation::PrivateFolderOf(const fs::path& path) const {
  for (const char* folder : {"/home", "/root", "/run/user", "/tmp", "/var/tmp"}) {
    if (IsBelow(Unrooted(path), folder)) return folder;
  }
  return "";
}

bool Installation::IsBelowAny(const fs::path& path, const std::vector<std::string>& folders) const {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return IsBelow(Unrooted(path), Unrooted(WholePath(folder)));
  });
}

std::string Installation::WhatHides(const std::string& path) const {
  for (const fs::path& form : {WholePath(path), RealPath(path)}) {
    std::string folder = PrivateFolderOf(form);
    if (folder.empty()) continue;
    const bool is_tmp = folder.ends_with("/tmp");
    // Nothing can be bound below a folder that ProtectHome=yes hides.
    if (!is_tmp && unit_->protect_home == "yes") return folder;
    const bool is_replaced = is_tmp ? unit_->private_tmp : unit_->protect_home == "tmpfs";
    if (is_replaced && !IsBelowAny(form, unit_->bound)) return folder;
  }
  return "";
}

bool Installation::IsBound(const std::string& path) const {
  return IsBelowAny(RealPath(path), unit_->bound);
}

bool Installation::LetsWrite(const std::string& path) const {
  return !unit_->strict || IsBelow(WholePath(path), "/dev") ||
         IsBelowAny(WholePath(path), unit_->writable) ||
         IsBelowAny(RealPath(path), unit_->writable);
}

}  // namespace driftgate
