#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

namespace driftgate {

// A program whose help lists its commands by task.
class GroupedApp : public CLI::App {
 public:
  using CLI::App::App;

  struct Task {
    std::string heading;
    std::vector<std::string> commands;
  };

  // Call it once all commands have been added. Those that no task names come last.
  void Group(const std::vector<Task>& tasks) {
    for (const CLI::App_p& command : subcommands_) command->group("Other commands");
    auto next = subcommands_.begin();
    for (const Task& task : tasks) {
      for (const std::string& name : task.commands) {
        const auto found = std::find_if(next, subcommands_.end(), [&](const CLI::App_p& command) {
          return command->get_name() == name;
        });
        if (found == subcommands_.end()) continue;
        (*found)->group(task.heading);
        std::rotate(next++, found, found + 1);
      }
    }
  }
};

}  // namespace driftgate
