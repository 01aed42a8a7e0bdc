// A command line's definition as plain data, for manual pages and shell completion.
#pragma once

#include <string>
#include <vector>

#include <CLI/CLI.hpp>

namespace driftgate::manual {

struct Argument {
  // Such as -h and --help. A positional argument has none.
  std::vector<std::string> flags;
  // What stands for its value, such as FILE. Empty if it takes none.
  std::string value;
  std::string help;
  std::vector<std::string> choices;
  bool is_path = false;
  bool required = false;
  bool repeats = false;
};

struct Command {
  // The program's name, then those of the commands that lead here.
  std::vector<std::string> words;
  std::string summary;
  std::string footer;
  // The heading that its parent lists it under.
  std::string group;
  std::vector<Argument> positionals;
  std::vector<Argument> options;
  std::vector<Command> commands;
  bool needs_command = false;
};

// Leaves out what --help hides.
Command Describe(const CLI::App& app);

// `command`, then everything under it.
std::vector<const Command*> Flatten(const Command& command);

}  // namespace driftgate::manual
