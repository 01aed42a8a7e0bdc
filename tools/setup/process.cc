#include "tools/setup/process.h"

#include <grp.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include <absl/cleanup/cleanup.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {

absl::Status RunProgram(std::vector<std::string> command) {
  const int output = memfd_create("output", MFD_CLOEXEC);
  if (output < 0) return FileError("run", command[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup release = [&] {
    posix_spawn_file_actions_destroy(&actions);
    close(output);
  };
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  if (const int error =
          posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ))
    return NotFound("cannot run {}: {}", command[0], std::generic_category().message(error));
  int ending = 0;
  if (waitpid(child, &ending, 0) == child && ending == 0) return absl::OkStatus();
  const std::string said = ReadFile(fmt::format("/proc/self/fd/{}", output), 1 << 20).value_or("");
  return FailedPrecondition("{}", said.empty() ? command[0] + " failed" : std::string(Trim(said)));
}

absl::Status CheckWithDaemon(const std::string& config) {
  std::error_code error;
  const std::string daemon =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("driftgated");
  const absl::Status status = RunProgram({daemon, "--config", config, "--check-config"});
  if (status.ok() || absl::IsNotFound(status)) return absl::OkStatus();
  constexpr std::string_view kPrefix = "driftgated: ";
  const std::string message = MessageOf(status);
  return InvalidArgument("{}", message.substr(message.starts_with(kPrefix) ? kPrefix.size() : 0));
}

// NOLINTBEGIN(concurrency-mt-unsafe): only the main thread reads the tables of users and groups.
std::optional<Account> Account::Of(const ServiceUnit& unit) {
  const passwd* entry = getpwnam(unit.user.c_str());
  if (entry == nullptr) return std::nullopt;
  Account account{entry->pw_uid, entry->pw_gid, std::vector<gid_t>(256)};
  int count = static_cast<int>(account.groups.size());
  getgrouplist(unit.user.c_str(), account.group, account.groups.data(), &count);
  account.groups.resize(std::min<size_t>(count, account.groups.size()));
  for (const std::string& name : unit.groups) {
    if (const struct group* found = getgrnam(name.c_str())) account.groups.push_back(found->gr_gid);
  }
  return account;
}
// NOLINTEND(concurrency-mt-unsafe)

ActingAs::ActingAs(const std::optional<Account>& account)
    : own_group_(getegid()), own_groups_(std::max(0, getgroups(0, nullptr))) {
  if (!account || geteuid() != 0) return;
  changed_ = getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()) >= 0 &&
             setgroups(account->groups.size(), account->groups.data()) == 0;
  acting_ = changed_ && setegid(account->group) == 0 && seteuid(account->user) == 0;
}

ActingAs::~ActingAs() {
  Require(!changed_ || (seteuid(0) == 0 && setegid(own_group_) == 0 &&
                        setgroups(own_groups_.size(), own_groups_.data()) == 0),
          "root can become itself again");
}

}  // namespace driftgate
