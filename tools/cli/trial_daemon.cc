#include "tools/cli/trial_daemon.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include <absl/strings/str_split.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/fleet/signing.h"

namespace driftgate {

absl::StatusOr<std::unique_ptr<TrialDaemon>> TrialDaemon::Prepare() {
  std::string pattern = std::filesystem::temp_directory_path() / "driftgate-demo-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) return FileError("create", pattern);
  std::unique_ptr<TrialDaemon> trial(new TrialDaemon);
  trial->folder_ = std::move(pattern);
  return trial;
}

TrialDaemon::~TrialDaemon() {
  // Sensors, then the coordinator, then the server that both say goodbye to.
  for (; !children_.empty(); children_.pop_back()) {
    kill(children_.back(), SIGTERM);
    waitpid(children_.back(), nullptr, 0);
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<std::string> TrialDaemon::Launch(const std::string& name,
                                                std::vector<std::string> command,
                                                std::string_view ready) {
  if (access(command[0].c_str(), X_OK) != 0) return FileError("run", command[0]);
  const std::string log_path = Path(name + ".log");
  const File log(std::fopen(log_path.c_str(), "we"));
  if (!log) return FileError("write", log_path);
  const int log_descriptor = fileno(log.get());
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  const pid_t child = fork();
  if (child < 0) return FileError("start", command[0]);
  if (child == 0) {
    // Only calls that are safe between fork and exec. The child does not outlive the demo.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    // Ctrl-C goes to the demo alone, which then stops the child.
    setpgid(0, 0);
    dup2(log_descriptor, STDERR_FILENO);
    execv(arguments[0], arguments.data());
    _exit(EXIT_FAILURE);
  }
  const auto said = [&] { return ReadFile(log_path, 1 << 20).value_or(""); };
  while (said().find(ready) == std::string::npos) {
    if (waitpid(child, nullptr, WNOHANG) != 0)
      return FailedPrecondition("{} did not start: {}", command[0], Printable(Trim(said())));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  children_.push_back(child);
  return said();
}

absl::Status TrialDaemon::LaunchDaemon(const std::string& name,
                                       const std::vector<std::string>& settings) {
  std::vector<std::string> command = {
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("driftgated"), "--state-dir",
      Path(name)};
  for (const std::string& setting : settings) command.insert(command.end(), {"--set", setting});
  return Launch(name, std::move(command), "is listening on").status();
}

// Returns its address.
absl::StatusOr<std::string> TrialDaemon::LaunchNats() {
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  // Debian's is in a folder that users' paths lack.
  const std::vector<std::string> folders =
      absl::StrSplit(fmt::format("{}:/usr/sbin", path == nullptr ? "" : path), ':');
  const auto folder = std::ranges::find_if(folders, [](const std::string& in) {
    return access((in + "/nats-server").c_str(), X_OK) == 0;
  });
  if (folder == folders.end())
    return FailedPrecondition("a fleet needs nats-server; `sudo apt install nats-server` gives it");
  ASSIGN_OR_RETURN(const std::string log,
                   Launch("nats",
                          {*folder + "/nats-server", "--addr", "127.0.0.1", "--port", "-1",
                           "--jetstream", "--store_dir", Path("nats")},
                          "Server is ready"));
  constexpr std::string_view kBefore = "client connections on ";
  const size_t said = log.find(kBefore);
  if (said == std::string::npos)
    return FailedPrecondition("nats-server did not say where it listens: {}", Printable(log));
  const size_t first = said + kBefore.size();
  return "nats://" + log.substr(first, log.find('\n', first) - first);
}

absl::Status TrialDaemon::Start(std::vector<std::string> settings) {
  settings.emplace_back("http.listen=127.0.0.1:0");
  RETURN_IF_ERROR(LaunchDaemon("state", settings));
  pid_ = children_.back();
  scoring_sockets_ = {socket()};
  return absl::OkStatus();
}

absl::Status TrialDaemon::StartFleet(const std::string& model_path, int sensors) {
  ASSIGN_OR_RETURN(const KeyPair keys, KeyPair::Generate());
  RETURN_IF_ERROR(WriteFileAtomically(Path("fleet.key"), keys.private_key));
  RETURN_IF_ERROR(WriteFileAtomically(Path("fleet.key.pub"), keys.public_key));
  ASSIGN_OR_RETURN(const std::string server, LaunchNats());
  RETURN_IF_ERROR(
      LaunchDaemon("state", {"role=coordinator", "nats.servers=" + server, "model=" + model_path,
                             "http.listen=127.0.0.1:0", "fleet.signing_key=" + Path("fleet.key"),
                             "fleet.stream_megabytes=64", "fleet.canary_seconds=1"}));
  pid_ = children_.back();
  for (int number = 1; number <= sensors; ++number) {
    const std::string name = fmt::format("edge-{}", number);
    RETURN_IF_ERROR(
        LaunchDaemon(name, {"role=sensor", "nats.servers=" + server, "fleet.sensor=" + name,
                            "fleet.trusted_keys=" + Path("fleet.key.pub")}));
    scoring_sockets_.push_back(Path(name + "/api.sock"));
  }
  return absl::OkStatus();
}

}  // namespace driftgate
