#include "tools/setup/site_files.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "tools/setup/drop_in.h"
#include "tools/setup/process.h"

namespace driftgate {
namespace {

std::string TomlText(const std::string& text) { return Dump(Json(text)); }

SettingValues ValuesWithLogsIn(const std::filesystem::path& folder) {
  return {{"labels.per_day", "40"},
          {"alerts.file", TomlText(folder / "alerts.json")},
          {"events.file", TomlText(folder / "events.json")}};
}

absl::Status MakeFolderOf(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  if (!error) return absl::OkStatus();
  return FailedPrecondition("cannot create {}: {}", Printable(file.parent_path().native()),
                            error.message());
}

// Nobody else can open it, even for a moment.
absl::Status WritePrivately(const std::string& path, std::string_view text) {
  const mode_t before = umask(0077);
  const absl::Cleanup restore = [before] { umask(before); };
  return WriteFileAtomically(path, text);
}

// With an empty `text`, the file is removed.
absl::Status ReplaceKeepingOld(const std::string& path, const std::string& text, mode_t mode,
                               std::vector<std::string>& done) {
  std::error_code error;
  std::string kept;
  if (std::filesystem::exists(path, error)) {
    ASSIGN_OR_RETURN(const std::string old, ReadFile(path, 4 << 20));
    if (old == text) {
      done.push_back(path + " needs no change.");
      return absl::OkStatus();
    }
    std::string copy = path + ".old";
    for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(copy, error));
         ++number)
      copy = fmt::format("{}.old.{}", path, number);
    RETURN_IF_ERROR(WritePrivately(copy, old));
    kept = "; the one before is now " + copy;
  }
  if (text.empty()) {
    if (kept.empty()) return absl::OkStatus();
    if (unlink(path.c_str()) != 0) return FileError("remove", path);
  } else {
    RETURN_IF_ERROR(MakeFolderOf(path));
    RETURN_IF_ERROR(WritePrivately(RealPath(path), text));
    if (chmod(path.c_str(), mode) != 0) return FileError("set the mode of", path);
  }
  done.push_back(fmt::format("{} {}{}.", text.empty() ? "Removed" : "Wrote", path, kept));
  return absl::OkStatus();
}

}  // namespace

SettingValues StartingValues(const Installation& installation) {
  const std::filesystem::path beside = std::filesystem::path(installation.config()).parent_path();
  const bool for_service = installation.is_for_service();
  SettingValues values =
      ValuesWithLogsIn(for_service ? installation.Rooted("/var/log/driftgate") : beside);
  const std::string state = for_service ? installation.Rooted(kDefaultStateDir) : beside / "state";
  if (state != kDefaultStateDir) values["state_dir"] = TomlText(state);
  return values;
}

bool IsAsPackaged(const SettingValues& values) {
  return values == ValuesWithLogsIn("/var/log/driftgate");
}

absl::StatusOr<Settings> CheckValues(const SettingValues& values) {
  // The daemon inherits it.
  const int draft = memfd_create("configuration", 0);
  if (draft < 0) return FileError("check", "the configuration");
  const absl::Cleanup release = [draft] { close(draft); };
  const std::string path = fmt::format("/proc/self/fd/{}", draft);
  const std::string text = ShortFile(values);
  if (write(draft, text.data(), text.size()) != std::ssize(text))
    return FileError("check", "the configuration");
  Settings settings;
  absl::Status status = settings.LoadFile(path);
  if (status.ok()) status = settings.Override({});
  if (status.ok()) status = CheckWithDaemon(path);
  if (status.ok()) return settings;
  return InvalidArgument("{}; nothing was written",
                         absl::StrReplaceAll(MessageOf(status), {{path, "the new configuration"}}));
}

std::string ConfigurationText(SettingValues values, bool with_secrets) {
  for (auto& [key, value] : values) {
    if (!with_secrets && key.ends_with(".webhooks")) value = R"(["not shown"])";
  }
  return "# Written by `driftgate init`. `man driftgate.toml` has every other setting.\n"
         "# After an edit: `sudo systemctl restart driftgated`, then `sudo driftgate doctor`.\n" +
         ShortFile(values);
}

absl::StatusOr<std::vector<std::string>> WriteSiteFiles(const Installation& installation,
                                                        const SettingValues& values,
                                                        const std::string& drop_in) {
  // The service must be able to enter the folders, whatever the caller's umask is.
  const mode_t before = umask(0022);
  const absl::Cleanup restore = [before] { umask(before); };
  const std::string& path = installation.config();
  const std::optional<Account> account =
      installation.unit() && geteuid() == 0 ? Account::Of(*installation.unit()) : std::nullopt;
  std::vector<std::string> done;
  RETURN_IF_ERROR(
      ReplaceKeepingOld(path, ConfigurationText(values, /*with_secrets=*/true), 0600, done));
  if (account && (chown(path.c_str(), 0, account->group) != 0 || chmod(path.c_str(), 0640) != 0))
    return FileError("let the service read", path);
  if (!installation.is_for_service()) return done;
  RETURN_IF_ERROR(ReplaceKeepingOld(installation.Rooted(kDropInPath), drop_in, 0644, done));
  // systemd would make it too, but the daemon may be started by hand.
  const std::filesystem::path logs = installation.Rooted("/var/log/driftgate");
  RETURN_IF_ERROR(MakeFolderOf(logs));
  if (mkdir(logs.c_str(), 0750) == 0 && account &&
      chown(logs.c_str(), account->user, account->group) != 0)
    return FileError("let the service write to", logs.native());
  return done;
}

}  // namespace driftgate
