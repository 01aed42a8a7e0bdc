#include <cstdio>
#include <cstdlib>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "tools/cli/cli.h"
#include "tools/cli/grouped_app.h"
#include "tools/manual/generate.h"

namespace driftgate {
namespace {

constexpr int kWrongUsage = 2;

void AddSettingsCommand(CLI::App& app, Cli& cli) {
  cli.AddSettingsFlags(cli.Add(app, "settings", "Prints every setting, as a commented TOML file",
                               "  driftgate settings > driftgate.toml\n"
                               "  driftgate settings --config driftgate.toml --set policy=strict",
                               [&cli]() -> absl::Status {
                                 ASSIGN_OR_RETURN(const Settings settings, cli.LoadSettings());
                                 Json listed = settings.ToJson();
                                 for (const SettingEntry& entry : settings.List()) {
                                   if (!entry.is_listed) listed.erase(entry.key);
                                 }
                                 cli.Print(listed, settings.ToToml());
                                 return absl::OkStatus();
                               }));
}

// CLI11 would only say that a subcommand is required.
bool ReportUnknownCommand(CLI::App& app, const std::string& typed) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  if (typed.starts_with('-') || std::ranges::find(names, typed) != names.end()) return false;
  const std::string suggestion = Suggestion(typed, names);
  fmt::print(stderr, "driftgate: unknown command {}{}\n", Quote(typed),
             suggestion.empty() ? "; `driftgate --help` lists them" : suggestion);
  return true;
}

int Main(int argc, char** argv) {
  GroupedApp app("Finds intrusions in network flows, and stays accurate as the network changes.",
                 "driftgate");
  app.set_version_flag("--version", "driftgate " DRIFTGATE_VERSION);
  manual::AddGenerateFlag(app, 1);
  app.get_formatter()->column_width(32);
  Cli cli;
  for (const auto add :
       {AddDemoCommand,      AddHuntCommand,     AddIncidentsCommand,    AddActivitiesCommand,
        AddFlowsCommand,     AddTrainCommand,    AddScoreCommand,        AddFeaturesCommand,
        AddReplayCommand,    AddSplitCommand,    AddStudyCommand,        AddSynthCommand,
        AddSettingsCommand,  AddStatusCommand,   AddSendCommand,         AddLabelsCommand,
        AddAnswersCommand,   AddLearningCommand, AddFindCommands,        AddModelsCommand,
        AddProposalsCommand, AddActionCommands,  AddSuppressionCommands, AddIndicatorsCommand,
        AddTokenCommands,    AddBackupCommands,  AddFleetCommands}) {
    add(app, cli);
  }
  AddInitCommand(app, cli);
  AddDoctorCommand(app, cli);
  app.Group({{"Get started", {"demo", "hunt", "init", "doctor", "status"}},
             {"Work on incidents",
              {"incidents", "activities", "indicators", "suppressions", "alerts", "find"}},
             {"Teach it", {"labels", "answers", "learning"}},
             {"Run the service",
              {"settings", "send", "watch", "metrics", "tokens", "backup", "restore", "fleet"}},
             {"Control the models",
              {"models", "proposals", "promote", "reject", "rollback", "retrain", "freeze",
               "unfreeze", "features"}},
             {"Experiment without a daemon",
              {"flows", "replay", "train", "score", "synth", "split", "study"}}});
  app.require_subcommand(1, 1);
  app.footer(
      "Start with `driftgate demo`, or `driftgate hunt FILE` on your own traffic. `driftgate "
      "COMMAND --help` gives a command's flags and "
      "examples.");
  if (argc == 1) {
    fmt::print(stderr, "{}", app.help());
    return kWrongUsage;
  }
  if (ReportUnknownCommand(app, argv[1])) return kWrongUsage;
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kWrongUsage;
  }

  absl::Status status = cli.Run();
  if (std::fflush(stdout) != 0) status.Update(FileError("write", "standard output"));
  if (status.ok()) return EXIT_SUCCESS;
  fmt::print(stderr, "driftgate: {}\n", MessageOf(status));
  return IsWrongUsage(status) ? kWrongUsage : EXIT_FAILURE;
}

}  // namespace
}  // namespace driftgate

int main(int argc, char** argv) {
  try {
    return driftgate::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "driftgate: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
