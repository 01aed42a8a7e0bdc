// Scripts that complete a program's commands, flags, choices and paths.
#pragma once

#include <string>

#include "tools/manual/command.h"

namespace driftgate::manual {

// For the bash-completion package to load.
std::string BashCompletion(const Command& program);
std::string ZshCompletion(const Command& program);

}  // namespace driftgate::manual
