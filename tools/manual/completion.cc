#include "tools/manual/completion.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace driftgate::manual {
namespace {

std::string ShellWord(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

// The arm of a `case` that says what may follow `command`.
std::string BashArm(const Command& command) {
  std::vector<std::string> flags;
  std::string values;
  for (const Argument& option : command.options) {
    flags.insert(flags.end(), option.flags.begin(), option.flags.end());
    if (option.value.empty()) continue;
    values += fmt::format("        {}) flags='' choices={} paths={} ;;\n",
                          absl::StrJoin(option.flags, "|"),
                          ShellWord(absl::StrJoin(option.choices, " ")), option.is_path);
  }
  std::vector<std::string> choices;
  bool paths = false;
  for (const Command& child : command.commands) choices.push_back(child.words.back());
  for (const Argument& positional : command.positionals) {
    choices.insert(choices.end(), positional.choices.begin(), positional.choices.end());
    paths = paths || positional.is_path;
  }
  return fmt::format(
      "    {})\n      flags={} choices={} paths={}\n      case $prev in\n{}      esac\n      ;;\n",
      ShellWord(absl::StrJoin(command.words, " ")), ShellWord(absl::StrJoin(flags, " ")),
      ShellWord(absl::StrJoin(choices, " ")), paths, values);
}

std::string ZshText(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
}

// The ":message:action" that ends a specification of _arguments.
std::string ZshValue(const Argument& argument) {
  std::string action = argument.is_path ? "_files" : " ";
  if (!argument.choices.empty()) action = "(" + absl::StrJoin(argument.choices, " ") + ")";
  return fmt::format(":{}:{}", ZshText(argument.value), action);
}

std::string ZshFunction(const Command& command) {
  const std::string name = "_" + absl::StrJoin(command.words, "_");
  std::string specifications;
  const auto specify = [&](const std::string& text) {
    specifications += " \\\n    " + ShellWord(text);
  };
  for (const Argument& option : command.options) {
    const bool valued = !option.value.empty();
    for (const std::string& flag : option.flags) {
      specify(fmt::format("{}{}{}[{}]{}", option.repeats ? "*" : "", flag, valued ? "=" : "",
                          ZshText(option.help), valued ? ZshValue(option) : ""));
    }
  }
  if (command.commands.empty()) {
    for (const Argument& positional : command.positionals)
      specify((positional.repeats ? "*" : "") + ZshValue(positional));
    return fmt::format("{}() {{\n  _arguments{}\n}}\n", name, specifications);
  }
  std::string commands;
  for (const Command& child : command.commands)
    commands += "    " + ShellWord(child.words.back() + ":" + child.summary) + "\n";
  return fmt::format(R"({0}() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a subcommands=(
{2}  )
  _arguments -C{1} \
    ':command:->command' '*::argument:->argument' && return
  case $state in
    command) _describe command subcommands ;;
    argument) (($+functions[{0}_$words[1]])) && {0}_$words[1] ;;
  esac
}}
)",
                     name, specifications, commands);
}

}  // namespace

std::string BashCompletion(const Command& program) {
  std::vector<std::string> names;
  std::string arms;
  for (const Command* command : Flatten(program)) {
    names.push_back(ShellWord(absl::StrJoin(command->words, " ")));
    arms += BashArm(*command);
  }
  return fmt::format(R"sh(_{0}() {{
  local cur prev words cword split word flags choices paths command={0}
  _init_completion -s || return
  for word in "${{words[@]:1:cword-1}}"; do
    case "$command $word" in
      {1}) command+=" $word" ;;
    esac
  done
  case $command in
{2}  esac
  if [[ $cur == -* || ( -z $choices && $paths == false ) ]]; then
    choices=$flags paths=false
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
  if $paths; then _filedir; fi
}}
complete -F _{0} {0}
)sh",
                     program.words.front(), absl::StrJoin(names, " | \\\n      "), arms);
}

std::string ZshCompletion(const Command& program) {
  std::string functions;
  for (const Command* command : Flatten(program)) functions += ZshFunction(*command);
  return fmt::format("#compdef {0}\n{1}_{0} \"$@\"\n", program.words.front(), functions);
}

}  // namespace driftgate::manual
