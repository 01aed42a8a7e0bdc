// What the commands of `driftgate` have in common. Each is a struct that holds its flags and has a
// Run, and a function that declares it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"
#include "tools/cli/server.h"

namespace driftgate {

// For arguments that make no sense together, or values that a setting refuses: exit status 2.
absl::Status WrongUsage(const std::string& message);
bool IsWrongUsage(const absl::Status& status);

// Checks a whole number, and spells it so that CLI11 cannot take "010" for octal. For `transform`.
CLI::Validator Between(int64_t least, int64_t most);
// "90m", "12h" or "7d", up to a year.
absl::StatusOr<Duration> ParseSpan(std::string_view flag, const std::string& text);
// For `check`.
CLI::Validator Within(double least, double most);

// --from and --until, as typed.
struct TimeRangeFlags {
  void Declare(CLI::App& command);

  // Sets the fields of those names. A time without a zone is in UTC.
  template <typename Message>
  absl::Status Fill(Message& message) const {
    if (!from.empty()) {
      ASSIGN_OR_RETURN(*message.mutable_from(), Parse("--from", from));
    }
    if (!until.empty()) {
      ASSIGN_OR_RETURN(*message.mutable_until(), Parse("--until", until));
    }
    return absl::OkStatus();
  }

  static absl::StatusOr<google::protobuf::Timestamp> Parse(const char* flag,
                                                           const std::string& text);

  std::string from;
  std::string until;
};

// A flag whose one argument is a list with commas.
template <typename T>
CLI::Option* ListOption(CLI::App& command, const std::string& flag, std::vector<T>& values,
                        const std::string& help) {
  return command.add_option(flag, values, help)->delimiter(',')->allow_extra_args(false);
}

// The flags that many commands share, and the command that was chosen.
class Cli {
 public:
  // Declares a command that calls `state->Run(cli)`, and returns it for its flags to be added.
  template <typename State>
  CLI::App& Add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& examples, std::shared_ptr<State> state) {
    return Add(parent, name, summary, examples,
               [this, state = std::move(state)] { return state->Run(*this); });
  }
  CLI::App& Add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& examples, const std::function<absl::Status()>& run);

  // --config and --set.
  void AddSettingsFlags(CLI::App& command);
  // A flag that is short for --set KEY=VALUE.
  CLI::Option* AddSettingFlag(CLI::App& command, const std::string& flag, const std::string& key,
                              const std::string& type, const std::string& help);
  // --label-column and --benign-label.
  void AddLabelFlags(CLI::App& command);
  // --server, and the flags for a token and TLS.
  void AddServerFlag(CLI::App& command);

  // `defaults`, then the file, then the flags.
  absl::StatusOr<Settings> LoadSettings(Settings defaults = {}) const;
  const std::string& config_path() const { return config_; }
  bool json() const { return json_; }
  const Server& server() const { return server_; }

  // Prints `document` with --json, and otherwise `text`.
  void Print(const Json& document, const std::string& text) const;

  // Runs the command that was parsed.
  absl::Status Run();

 private:
  std::function<absl::Status()> run_;
  bool json_ = false;
  std::string config_;
  std::vector<std::string> assignments_;
  std::vector<const CLI::App*> client_commands_;
  ServerFlags server_flags_;
  Server server_;
};

// Each is in the file of its name.
void AddInitCommand(CLI::App& app, Cli& cli);
void AddDoctorCommand(CLI::App& app, Cli& cli);
void AddHuntCommand(CLI::App& app, Cli& cli);
void AddIncidentsCommand(CLI::App& app, Cli& cli);
void AddIndicatorsCommand(CLI::App& app, Cli& cli);
void AddActivitiesCommand(CLI::App& app, Cli& cli);
void AddFlowsCommand(CLI::App& app, Cli& cli);
void AddTrainCommand(CLI::App& app, Cli& cli);
void AddScoreCommand(CLI::App& app, Cli& cli);
void AddFeaturesCommand(CLI::App& app, Cli& cli);
void AddReplayCommand(CLI::App& app, Cli& cli);
void AddSplitCommand(CLI::App& app, Cli& cli);
void AddStudyCommand(CLI::App& app, Cli& cli);
void AddSynthCommand(CLI::App& app, Cli& cli);
void AddDemoCommand(CLI::App& app, Cli& cli);
void AddStatusCommand(CLI::App& app, Cli& cli);
void AddSendCommand(CLI::App& app, Cli& cli);
void AddLabelsCommand(CLI::App& app, Cli& cli);
void AddAnswersCommand(CLI::App& app, Cli& cli);
void AddLearningCommand(CLI::App& app, Cli& cli);
void AddFindCommands(CLI::App& app, Cli& cli);
void AddModelsCommand(CLI::App& app, Cli& cli);
void AddProposalsCommand(CLI::App& app, Cli& cli);
void AddActionCommands(CLI::App& app, Cli& cli);
void AddSuppressionCommands(CLI::App& app, Cli& cli);
void AddTokenCommands(CLI::App& app, Cli& cli);
void AddBackupCommands(CLI::App& app, Cli& cli);
void AddFleetCommands(CLI::App& app, Cli& cli);
// Of `fleet`.
void AddTrialCommand(CLI::App& fleet, Cli& cli);
// Of `alerts`.
void AddAlertGroupsCommand(CLI::App& alerts, Cli& cli);
// Of `labels`.
void AddReviewCommand(CLI::App& labels, Cli& cli);
void AddRuleCommands(CLI::App& labels, Cli& cli);
void AddHistoryCommands(CLI::App& labels, Cli& cli);

}  // namespace driftgate
