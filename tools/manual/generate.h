#pragma once

#include <CLI/CLI.hpp>

namespace driftgate::manual {

// Adds the hidden flag `--generate-manual DIR`, which the build uses. It ends the parse as --help
// does, after writing the program's pages into DIR/man/manSECTION and its completion into DIR/bash
// and DIR/zsh. Commands that are added to `app` later are included.
void AddGenerateFlag(CLI::App& app, int section);

}  // namespace driftgate::manual
