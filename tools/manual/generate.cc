#include "tools/manual/generate.h"

#include <filesystem>
#include <stdexcept>

#include "lib/base/file.h"
#include "tools/manual/command.h"
#include "tools/manual/completion.h"
#include "tools/manual/pages.h"

namespace driftgate::manual {
namespace {

// Throws, since a callback of CLI11's has no other way to fail.
void Write(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  if (const absl::Status written = WriteFileAtomically(path, text); !written.ok())
    throw std::runtime_error(MessageOf(written));
}

}  // namespace

void AddGenerateFlag(CLI::App& app, int section) {
  const auto generate = [&app, section](const std::filesystem::path& folder) {
    const Command program = Describe(app);
    for (const Command* command : Flatten(program)) {
      Write(folder / fmt::format("man/man{1}/{0}.{1}", PageName(*command), section),
            CommandPage(*command, section));
    }
    Write(folder / "bash" / app.get_name(), BashCompletion(program));
    Write(folder / "zsh" / ("_" + app.get_name()), ZshCompletion(program));
    throw CLI::Success();
  };
  app.add_option_function<std::string>("--generate-manual", generate)->group("");
}

}  // namespace driftgate::manual
