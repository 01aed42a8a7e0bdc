#include "tools/manual/command.h"

#include <absl/strings/str_split.h>

namespace driftgate::manual {
namespace {

Argument DescribeArgument(const CLI::Option& option, bool positional) {
  Argument argument{.help = option.get_description(), .required = option.get_required()};
  if (!positional) {
    for (const std::string& name : option.get_snames()) argument.flags.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) argument.flags.push_back("--" + name);
  }
  if (option.get_items_expected_max() == 0) return argument;

  // CLI11 tells a set of choices only in the type's name, as in TEXT:{a,b}.
  const std::vector<std::string> type =
      absl::StrSplit(option.get_type_name(), absl::ByAnyChar("{}"));
  if (type.size() > 1) argument.choices = absl::StrSplit(type[1], ',');
  argument.value = positional ? option.get_name(true) : type[0].substr(0, type[0].find(':'));
  if (argument.value.empty()) argument.value = "VALUE";
  argument.is_path = argument.value.starts_with("FILE") || argument.value == "DIR" ||
                     argument.value == "MODEL" || argument.value == "INPUT";
  argument.repeats = option.get_expected_max() > 1 ||
                     option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
  return argument;
}

}  // namespace

Command Describe(const CLI::App& app) {
  Command command{
      .summary = app.get_description(), .footer = app.get_footer(), .group = app.get_group()};
  command.needs_command = app.get_require_subcommand_min() > 0;
  for (const CLI::App* named = &app; named != nullptr; named = named->get_parent())
    command.words.insert(command.words.begin(), named->get_name());
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    if (option->get_positional()) command.positionals.push_back(DescribeArgument(*option, true));
    if (option->nonpositional()) command.options.push_back(DescribeArgument(*option, false));
  }
  for (const CLI::App* child : app.get_subcommands(nullptr)) {
    if (!child->get_group().empty()) command.commands.push_back(Describe(*child));
  }
  return command;
}

std::vector<const Command*> Flatten(const Command& command) {
  std::vector<const Command*> all = {&command};
  for (const Command& child : command.commands) {
    const std::vector<const Command*> below = Flatten(child);
    all.insert(all.end(), below.begin(), below.end());
  }
  return all;
}

}  // namespace driftgate::manual
