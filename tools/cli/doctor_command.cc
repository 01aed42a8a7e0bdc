#include <unistd.h>

#include "lib/base/text.h"
#include "tools/cli/cli.h"
#include "tools/cli/client.h"
#include "tools/cli/output.h"
#include "tools/cli/status_summary.h"
#include "tools/setup/config_checks.h"

namespace driftgate {
namespace {

// The daemon knows best what it can use; the files know best why it cannot, and what will happen at
// its next start.
Problems MergedProblems(const v1::DaemonStatus& status, const Problems& of_files) {
  Problems merged;
  for (const v1::Problem& problem : of_files.List()) {
    const bool is_source =
        std::ranges::count(status.sources(), problem.subject(), &v1::SourceStatus::name) > 0;
    if (!is_source ||
        std::ranges::count(status.problems(), problem.subject(), &v1::Problem::subject) > 0)
      merged.Add(problem);
  }
  const Problems explained = merged;
  for (const v1::Problem& problem : status.problems()) {
    if (!explained.Concern(problem.subject())) merged.Add(problem);
  }
  return merged;
}

void CheckSourcesAreInForce(const SourceOptions& sources, const v1::DaemonStatus& status,
                            Problems& problems) {
  std::vector<std::string> names = sources.follow_paths;
  names.insert(names.end(), sources.interfaces.begin(), sources.interfaces.end());
  if (!sources.netflow.listen.empty()) names.push_back(sources.netflow.listen);
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::count(status.sources(), ValidUtf8(name), &v1::SourceStatus::name) > 0;
  });
  if (names.empty()) return;
  problems.Add(cause::kNeedsRestart, "",
               fmt::format("The configuration names {}, which the running daemon does not read.",
                           absl::StrJoin(names, ", ")),
               "Run `sudo systemctl restart driftgated`.");
}

// Whether it may be there, but this user may not use it.
bool IsDenied(const std::string& path, int mode) {
  return access(path.c_str(), mode) != 0 && errno == EACCES;
}

void ReportDaemonDown(const Installation& installation, const Server& server,
                      const absl::Status& failure, Problems& problems) {
  const std::string message = MessageOf(failure);
  const std::string start =
      installation.has_systemd()
          ? "`sudo systemctl restart driftgated`; `journalctl -u driftgated` tells why it stopped"
          : fmt::format("`driftgated --config {}`", installation.config());
  problems.Add(
      cause::kDaemonDown, server.address,
      fmt::format("The daemon does not answer: {}.", message.substr(0, message.rfind("; "))),
      fmt::format("Mend any problem above, and start it with {}. If it runs elsewhere, "
                  "name it with --server.",
                  start));
}

struct DoctorCommand {
  std::string root;
  std::string config;

  absl::Status Run(const Cli& cli) const {
    const Installation installation = Installation::Find(root, config);
    Server server = cli.server();
    const bool is_usual_server = server.address == SocketPathOf(Settings());
    Problems problems;
    std::optional<Settings> settings;
    if (ShouldReadFile(installation, is_usual_server))
      settings = CheckConfigurationFile(installation.config(), problems);
    if (settings) CheckResources(installation, *settings, problems);
    if (is_usual_server)
      server.address =
          settings ? SocketPathOf(*settings) : installation.Rooted(server.address).native();

    const absl::StatusOr<v1::DaemonStatus> status = Client(server).Status();
    if (status.ok()) {
      problems = MergedProblems(*status, problems);
      if (settings) CheckSourcesAreInForce(settings->sources, *status, problems);
    } else if (IsDenied(server.address.substr(server.address.starts_with("unix:") ? 5 : 0), W_OK)) {
      return FailedPrecondition("you may not use {}; run `sudo driftgate doctor`",
                                Printable(server.address));
    } else if (absl::IsUnavailable(status.status()) || absl::IsDeadlineExceeded(status.status())) {
      if (settings && absl::IsUnavailable(status.status())) CheckPorts(*settings, problems);
      ReportDaemonDown(installation, server, status.status(), problems);
    } else {
      return status.status();
    }
    return Report(cli, problems.List(settings.value_or(Settings()).daemon.ignored_problems),
                  status);
  }

  // A daemon that was named may have nothing to do with this machine's configuration.
  bool ShouldReadFile(const Installation& installation, bool is_usual_server) const {
    if (!config.empty() || !root.empty()) return true;
    if (!is_usual_server) return false;
    if (!IsDenied(installation.config(), R_OK))
      return installation.unit() || access(installation.config().c_str(), F_OK) == 0;
    Warn(Printable(installation.config()) + " was not checked, as you may not read it; use sudo");
    return false;
  }

  static absl::Status Report(const Cli& cli, const std::vector<v1::Problem>& problems,
                             absl::StatusOr<v1::DaemonStatus> status) {
    Json document = {{"problems", Json::array()}};
    for (const v1::Problem& problem : problems) document["problems"].push_back(ToJson(problem));
    if (status.ok()) status->mutable_problems()->Assign(problems.begin(), problems.end());
    cli.Print(document, (status.ok() ? StatusSummary(*status)
                                     : "No daemon answers, so only the set-up was checked.\n") +
                            ProblemsText(problems));
    if (problems.empty()) return absl::OkStatus();
    return FailedPrecondition("found {}", Counted(std::ssize(problems), "problem"));
  }
};

}  // namespace

void AddDoctorCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<DoctorCommand>();
  CLI::App& command =
      cli.Add(app, "doctor", "Says why nothing is detected, or what will go wrong, and what to do",
              "  sudo driftgate doctor\n"
              "  driftgate doctor --config driftgate.toml --json",
              state);
  command.add_option("--config", state->config, "The daemon's settings [those of the service]")
      ->type_name("FILE");
  command.add_option("--root", state->root, "Checks what `init --root DIR` has set up")
      ->type_name("DIR");
  cli.AddServerFlag(command);
}

}  // namespace driftgate
