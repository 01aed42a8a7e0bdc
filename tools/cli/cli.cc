#include "tools/cli/cli.h"

#include <absl/strings/numbers.h>

#include "lib/base/text.h"
#include "lib/config/rules_file.h"

namespace driftgate {

// No other error of driftgate's has this code.
absl::Status WrongUsage(const std::string& message) { return absl::OutOfRangeError(message); }

bool IsWrongUsage(const absl::Status& status) { return absl::IsOutOfRange(status); }

absl::StatusOr<Duration> ParseSpan(std::string_view flag, const std::string& text) {
  const std::string folded = FoldName(text);
  const bool in_days = folded.ends_with('d');
  absl::Duration span;
  if (!absl::ParseDuration(in_days ? folded.substr(0, folded.size() - 1) + "h" : folded, &span) ||
      text.find('-') != std::string::npos || span * (in_days ? 24 : 1) > absl::Hours(24 * 366)) {
    return WrongUsage(fmt::format("{}: {} is not a time of up to a year, such as 90m, 12h or 7d",
                                  flag, Quote(text)));
  }
  return absl::ToChronoMicroseconds(span * (in_days ? 24 : 1));
}

CLI::Validator Between(int64_t least, int64_t most) {
  const auto check = [=](std::string& text) -> std::string {
    int64_t value = 0;
    if (!absl::SimpleAtoi(text, &value) || value < least || value > most) {
      return fmt::format("{} is not a whole number from {}{}", Quote(text), least,
                         most < INT32_MAX ? fmt::format(" to {}", most) : "");
    }
    text = std::to_string(value);
    return "";
  };
  return {check, ""};
}

CLI::Validator Within(double least, double most) {
  const auto check = [=](const std::string& text) -> std::string {
    if (double value = 0; absl::SimpleAtod(text, &value) && value >= least && value <= most)
      return "";
    return fmt::format("{} is not a number from {} to {}", Quote(text), least, most);
  };
  return {check, ""};
}

void TimeRangeFlags::Declare(CLI::App& command) {
  command
      .add_option("--from", from,
                  "Flows that start at or after this time, such as 2026-05-01T12:00Z")
      ->type_name("TIME");
  command.add_option("--until", until, "And before this one")->type_name("TIME");
}

absl::StatusOr<google::protobuf::Timestamp> TimeRangeFlags::Parse(const char* flag,
                                                                  const std::string& text) {
  const absl::StatusOr<Time> time = At(flag, ParseRuleTime(text));
  if (!time.ok()) return WrongUsage(MessageOf(time.status()));
  return ToProto(*time);
}

CLI::App& Cli::Add(CLI::App& parent, const std::string& name, const std::string& summary,
                   const std::string& examples, const std::function<absl::Status()>& run) {
  CLI::App& command = *parent.add_subcommand(name, summary);
  command.footer("Examples:\n" + examples);
  command.add_flag("--json", json_, "Prints one JSON document");
  // A command's own subcommand comes after it, and so replaces it.
  command.preparse_callback([this, run](size_t) { run_ = run; });
  return command;
}

void Cli::AddSettingsFlags(CLI::App& command) {
  command.add_option("--config", config_, "Settings in TOML")->type_name("FILE");
  command.add_option("--set", "Overrides one setting; may be repeated")
      ->each([this](const std::string& assignment) { assignments_.push_back(assignment); })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name("KEY=VALUE");
}

CLI::Option* Cli::AddSettingFlag(CLI::App& command, const std::string& flag, const std::string& key,
                                 const std::string& type, const std::string& help) {
  const auto assign = [this, key](const std::string& value) {
    assignments_.push_back(key + "=" + value);
  };
  return command.add_option_function<std::string>(flag, assign, help)->type_name(type);
}

void Cli::AddLabelFlags(CLI::App& command) {
  AddSettingFlag(command, "--label-column", "csv.label_column", "NAME",
                 "The column that holds the labels");
  AddSettingFlag(command, "--benign-label", "csv.benign_label", "TEXT",
                 "The label that means benign");
}

void Cli::AddServerFlag(CLI::App& command) {
  client_commands_.push_back(&command);
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
    command.add_option(flag, value, help)->type_name(type)->group("Connection");
  };
  add("--server", server_flags_.address, "ADDRESS",
      "A socket or HOST:PORT, or else $DRIFTGATE_SERVER [unix:/var/lib/driftgate/api.sock]");
  add("--token-file", server_flags_.token_file, "FILE",
      "Holds a token's secret, which is otherwise taken from $DRIFTGATE_TOKEN");
  add("--ca", server_flags_.authority_file, "FILE",
      "The authority that signed the daemon's certificate, or else $DRIFTGATE_CA");
  add("--cert", server_flags_.certificate_file, "FILE",
      "Your certificate for mutual TLS, or else $DRIFTGATE_CERT");
  add("--key", server_flags_.key_file, "FILE", "Its key, or else $DRIFTGATE_KEY");
}

absl::Status Cli::Run() {
  if (std::ranges::any_of(client_commands_, &CLI::App::parsed)) {
    ASSIGN_OR_RETURN(server_, server_flags_.Load());
  }
  return run_();
}

absl::StatusOr<Settings> Cli::LoadSettings(Settings defaults) const {
  if (!config_.empty()) RETURN_IF_ERROR(defaults.LoadFile(config_));
  if (const absl::Status status = defaults.Override(assignments_); !status.ok())
    return WrongUsage(MessageOf(status));
  return defaults;
}

void Cli::Print(const Json& document, const std::string& text) const {
  fmt::print("{}", json_ ? Dump(document, 2) + "\n" : text);
}

}  // namespace driftgate
