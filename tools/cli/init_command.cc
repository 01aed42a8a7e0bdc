#include <unistd.h>

#include <iostream>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "lib/base/state_files.h"
#include "lib/base/text.h"
#include "lib/detect/wording.h"
#include "lib/doctor/path_checks.h"
#include "tools/cli/cli.h"
#include "tools/cli/output.h"
#include "tools/cli/status_summary.h"
#include "tools/setup/config_checks.h"
#include "tools/setup/discovery.h"
#include "tools/setup/drop_in.h"
#include "tools/setup/process.h"
#include "tools/setup/site_files.h"

namespace driftgate {
namespace {

constexpr std::array kSourceKeys = {"follow.paths", "capture.interfaces", "netflow.listen"};

struct InitFlags {
  std::string root;
  std::string config;
  std::vector<std::string> follow;
  std::vector<std::string> interfaces;
  std::string netflow;
  std::vector<std::string> home;
  std::vector<std::string> webhooks;
  bool yes = false;
  bool force = false;
  bool dry_run = false;
  bool no_start = false;
};

// One run of `driftgate init`. It writes nothing until all has been chosen and checked.
class SiteSetUp {
 public:
  SiteSetUp(const InitFlags& flags, const Cli& cli)
      : flags_(flags),
        cli_(cli),
        asks_(!flags.yes && !cli.json() && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0),
        installation_(Installation::Find(flags.root, flags.config)) {}

  absl::Status Run() {
    RETURN_IF_ERROR(TakeExistingFile());
    RETURN_IF_ERROR(ChooseSources());
    RETURN_IF_ERROR(ChooseHome());
    RETURN_IF_ERROR(ChooseWebhooks());
    ASSIGN_OR_RETURN(const Settings settings, CheckValues(values_));
    std::string drop_in;
    if (installation_.is_for_service()) {
      ASSIGN_OR_RETURN(drop_in, DropInFor(installation_, settings.sources));
    }
    const std::string shown = ConfigurationText(values_, /*with_secrets=*/false);
    Json document = {{"config", installation_.config()}, {"text", shown}, {"drop_in", drop_in}};
    if (!cli_.json() && (flags_.dry_run || asks_)) {
      fmt::print("\n--- {}\n{}\n", Printable(installation_.config()), shown);
      if (!drop_in.empty())
        fmt::print("--- {}\n{}\n", Printable(installation_.Rooted(kDropInPath).native()), drop_in);
    }
    const absl::Status finished = flags_.dry_run ? absl::OkStatus() : Apply(settings, drop_in);
    const std::vector<v1::Problem> problems = problems_.List(settings.daemon.ignored_problems);
    document["problems"] = Json::array();
    for (const v1::Problem& problem : problems) document["problems"].push_back(ToJson(problem));
    document["steps"] = steps_;
    cli_.Print(document, problems.empty() ? "" : "\nStill to mend:\n" + ProblemsText(problems));
    return finished;
  }

 private:
  void Say(const std::string& step) {
    steps_.push_back(step);
    if (!cli_.json()) fmt::print("{}\n", Printable(step));
    std::fflush(stdout);
  }

  // `usual` is the answer to an empty line, and whenever no question is asked.
  absl::StatusOr<std::string> Ask(const std::string& question, const std::string& usual) const {
    if (!asks_) return usual;
    fmt::print("{}{}: ", question, usual.empty() ? "" : " [" + usual + "]");
    std::fflush(stdout);
    std::string line;
    if (!std::getline(std::cin, line)) return absl::CancelledError("stopped; nothing was written");
    return Trim(line).empty() ? usual : std::string(Trim(line));
  }

  void SetList(const std::string& key, const std::vector<std::string>& list) {
    if (!list.empty()) values_[key] = Dump(Json(list));
  }

  absl::Status TakeExistingFile() {
    const std::string& path = installation_.config();
    values_ = StartingValues(installation_);
    Problems unwritable;
    CheckWritable("--config", std::filesystem::path(path).parent_path(), /*is_folder=*/true,
                  unwritable);
    if (!flags_.dry_run && !unwritable.List().empty()) {
      return FailedPrecondition(
          "you may not write {}; use sudo, or --root DIR for an installation of your own",
          Printable(path));
    }
    if (access(path.c_str(), F_OK) != 0) return absl::OkStatus();
    const absl::StatusOr<SettingValues> existing = ReadSettingValues(path);
    if (existing.ok() && IsAsPackaged(*existing)) {
      // A daemon that was started by hand with it must find its state again.
      const std::string store = fmt::format("{}/{}", kDefaultStateDir, kStoreFile);
      if (!installation_.has_root() && access(store.c_str(), W_OK) == 0) values_ = *existing;
      return absl::OkStatus();
    }
    replaces_edits_ = !flags_.force;
    if (replaces_edits_ && !asks_ && !flags_.dry_run) {
      return FailedPrecondition(
          "{} has been set up already. --force rewrites it, with the settings that you do not "
          "replace, and keeps a copy; --dry-run shows the result",
          Printable(path));
    }
    if (existing.ok()) values_ = *existing;
    Say(existing.ok() ? fmt::format("The settings in {} are kept, unless you replace them.", path)
                      : "Starting afresh, since " + MessageOf(existing.status()));
    return absl::OkStatus();
  }

  absl::Status ChooseSources() {
    if (flags_.follow.empty() && flags_.interfaces.empty() && flags_.netflow.empty()) {
      const bool has_one = std::ranges::any_of(kSourceKeys, [&](const char* key) {
        return values_.contains(key) && values_[key] != "[]" && values_[key] != "\"\"";
      });
      return has_one ? absl::OkStatus() : ChooseAmongFound();
    }
    for (const char* key : kSourceKeys) values_.erase(key);
    std::vector<std::string> paths;
    for (const std::string& path : flags_.follow) {
      Problems found;
      CheckReadable("--follow", path, found);
      for (const v1::Problem& problem : found.List()) {
        if (problem.cause() == cause::kMissingPath) return NotFound("{}", problem.message());
      }
      paths.push_back(WholePath(path));
    }
    SetList("follow.paths", paths);
    SetList("capture.interfaces", flags_.interfaces);
    if (!flags_.netflow.empty()) values_["netflow.listen"] = Dump(Json(flags_.netflow));
    return absl::OkStatus();
  }

  absl::Status ChooseAmongFound() {
    const std::vector<FoundSource> found = FindSources(installation_, WallTime());
    if (found.empty()) {
      return NotFound(
          "found no log of Zeek's or Suricata's, and no interface with traffic; name a source with "
          "--follow PATH, --interface NAME or --netflow ADDRESS");
    }
    for (size_t i = 0; i < found.size(); ++i)
      Say(fmt::format("Found {}: {}.", i + 1, found[i].words));
    size_t number = 0;
    while (number < 1 || number > found.size()) {
      ASSIGN_OR_RETURN(const std::string answer, Ask("Which is to be the source", "1"));
      if (!absl::SimpleAtoi(answer, &number)) number = 0;
    }
    SetList(found[number - 1].key, {found[number - 1].name});
    if (!asks_ && found.size() > 1) Say("Taking the first. --follow or --interface names another.");
    return absl::OkStatus();
  }

  void Survey(const Settings& settings, TrafficSurvey& survey) {
    const auto tell = [&](const std::string& name, const absl::StatusOr<int64_t>& flows) {
      Say(flows.ok() ? fmt::format("Looked at {} from {}.", CountWords(*flows, "flow"), name)
                     : "No traffic to look at yet: " + MessageOf(flows.status()));
    };
    for (const std::string& path : settings.sources.follow_paths)
      tell(path, SurveyLog(path, settings.input, survey));
    // The interfaces below another root are not this machine's.
    if (installation_.has_root()) return;
    for (const std::string& name : settings.sources.interfaces)
      tell(name, SurveyInterface(name, settings, survey));
  }

  absl::Status ChooseHome() {
    SetList("network.home", flags_.home);
    ASSIGN_OR_RETURN(const Settings settings, CheckValues(values_));
    TrafficSurvey survey(settings.detection.home);
    Survey(settings, survey);
    std::vector<std::string> seen = survey.HomeSeen();
    if (!seen.empty()) Say("Home hosts are in " + QuoteSome(seen) + ".");

    std::vector<std::string> home = settings.detection.home;
    if (home.empty()) {
      home = survey.ProposeHome();
      if (!home.empty())
        Say("Many hosts are outside the private ranges, so their networks are added.");
      const std::string usual = home.empty() ? "private" : absl::StrJoin(home, ",");
      ASSIGN_OR_RETURN(const std::string answer, Ask("Your own networks", usual));
      home.clear();
      if (answer != "private")
        home = absl::StrSplit(answer, absl::ByAnyChar(", "), absl::SkipEmpty());
      SetList("network.home", home);
    }
    Say(home.empty() ? "Home networks: the private ranges, and what the logs mark as local."
                     : fmt::format("Home networks: {}.", absl::StrJoin(home, ", ")));
    Problems found;
    survey.Check("", "The source", /*is_sampled=*/false, found);
    for (const v1::Problem& problem : found.List()) {
      // The survey went by the networks as they were before.
      if (problem.cause() != cause::kWrongHome || home == settings.detection.home)
        problems_.Add(problem);
    }
    return absl::OkStatus();
  }

  absl::Status ChooseWebhooks() {
    SetList("alerts.webhooks", flags_.webhooks);
    if (values_.contains("alerts.webhooks")) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string url, Ask("A webhook's URL for alerts, if you have one", ""));
    if (!url.empty()) SetList("alerts.webhooks", {url});
    return absl::OkStatus();
  }

  absl::Status Apply(const Settings& settings, const std::string& drop_in) {
    ASSIGN_OR_RETURN(const std::string answer,
                     replaces_edits_ ? Ask("Replace the configuration, and keep a copy (y/n)", "n")
                                     : Ask("Write this (y/n)", "y"));
    if (FoldName(answer) != "y" && FoldName(answer) != "yes")
      return absl::CancelledError("stopped; nothing was written");
    ASSIGN_OR_RETURN(const std::vector<std::string> done,
                     WriteSiteFiles(installation_, values_, drop_in));
    for (const std::string& step : done) Say(step);
    // With the drop-in as it is now.
    CheckResources(Installation::Find(flags_.root, flags_.config), settings, problems_);
    return Start(settings);
  }

  absl::Status Start(const Settings& settings) {
    const std::string& path = installation_.config();
    if (!installation_.has_systemd()) {
      Say(fmt::format(
          "Next: start `driftgated --config {0}`, then run `driftgate doctor --config {0}`.",
          path));
      if (const std::string socket = SocketPathOf(settings); socket != SocketPathOf(Settings()))
        Say(fmt::format("Other commands need `--server {}`, or that in DRIFTGATE_SERVER.", socket));
    } else if (flags_.no_start) {
      Say("Next: `sudo systemctl daemon-reload && sudo systemctl restart driftgated`.");
    } else {
      absl::Status status = RunProgram({"systemctl", "daemon-reload"});
      if (status.ok()) status = RunProgram({"systemctl", "restart", "driftgated.service"});
      if (!status.ok()) {
        return FailedPrecondition(
            "the service did not restart: {}; `sudo driftgate doctor` tells why",
            Printable(MessageOf(status)));
      }
      Say("Restarted driftgated. Next: `sudo driftgate doctor`, then `sudo driftgate incidents`.");
      if (!settings.service.webhooks.empty())
        Say("`sudo driftgate alerts test` tries the webhook.");
    }
    return absl::OkStatus();
  }

  const InitFlags& flags_;
  const Cli& cli_;
  const bool asks_;
  const Installation installation_;
  SettingValues values_;
  // Whether somebody's configuration would be replaced without their leave.
  bool replaces_edits_ = false;
  Problems problems_;
  std::vector<std::string> steps_;
};

}  // namespace

void AddInitCommand(CLI::App& app, Cli& cli) {
  const auto flags = std::make_shared<InitFlags>();
  CLI::App& command = cli.Add(
      app, "init", "Finds Zeek, Suricata or an interface, and sets the daemon up",
      "  sudo driftgate init\n"
      "  sudo driftgate init --yes --follow /srv/zeek --webhook https://hooks.example.com/T0\n"
      "  driftgate init --config trial/driftgate.toml --follow logs",
      [flags, &cli] { return SiteSetUp(*flags, cli).Run(); });
  const auto repeated = [&](const char* flag, std::vector<std::string>& values, const char* type,
                            const char* help) {
    command.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
  };
  repeated("--follow", flags->follow, "INPUT",
           "A log or a folder of logs to follow; may be repeated");
  repeated("--interface", flags->interfaces, "NAME",
           "An interface to capture from; may be repeated");
  command
      .add_option("--netflow", flags->netflow,
                  "Collects NetFlow, IPFIX and sFlow here, such as 0.0.0.0:2055")
      ->type_name("ADDRESS");
  ListOption(command, "--home", flags->home, "The site's own networks [proposed from the traffic]")
      ->type_name("CIDR,...");
  repeated("--webhook", flags->webhooks, "URL", "Sends alerts there; may be repeated");
  command.add_flag("-y,--yes", flags->yes, "Asks no questions, as when there is no terminal");
  command.add_flag("--force", flags->force,
                   "Rewrites a configuration that was set up, and keeps a copy");
  command.add_flag("--dry-run", flags->dry_run, "Shows the files, and writes nothing");
  command.add_flag("--no-start", flags->no_start, "Does not restart the service");
  command
      .add_option(
          "--config", flags->config,
          "Writes this file, for a daemon that you start yourself; the state goes beside it")
      ->type_name("FILE");
  command.add_option("--root", flags->root, "Looks and writes below this folder, as if it were /")
      ->type_name("DIR");
}

}  // namespace driftgate
