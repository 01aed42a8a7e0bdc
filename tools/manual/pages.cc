#include "tools/manual/pages.h"

#include <utility>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace driftgate::manual {
namespace {

// Text that roff prints as it is, so that it can be pasted into a shell.
std::string Roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"},
                                            {"-", "\\-"},
                                            {"'", "\\(aq"},
                                            {"`", "\\(ga"},
                                            {"^", "\\(ha"},
                                            {"~", "\\(ti"},
                                            {"\n", "\n\\&"}});
}

std::string Heading(std::string_view name, int section, const std::string& summary) {
  return fmt::format(".TH {0} {1} \"\" \"driftgate " DRIFTGATE_VERSION
                     "\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n",
                     name, section, Roff(summary));
}

std::string Entry(const Argument& argument) {
  std::string text = ".TP\n";
  if (!argument.flags.empty())
    text += fmt::format("\\fB{}\\fR ", Roff(absl::StrJoin(argument.flags, ", ")));
  text += fmt::format("\\fI{}\\fR{}\n{}\n", Roff(argument.value),
                      argument.required ? " (required)" : "", Roff(argument.help));
  if (!argument.choices.empty())
    text += fmt::format(".br\nOne of: {}\n", Roff(absl::StrJoin(argument.choices, ", ")));
  return text;
}

std::string Synopsis(const Command& command) {
  std::string text =
      fmt::format(".SH SYNOPSIS\n.B {}\n[\\fIOPTIONS\\fR]", absl::StrJoin(command.words, " "));
  for (const Argument& argument : command.positionals) {
    const std::string value =
        fmt::format("\\fI{}\\fR{}", Roff(argument.value), argument.repeats ? "..." : "");
    text += argument.required ? " " + value : " [" + value + "]";
  }
  if (!command.commands.empty())
    text += command.needs_command ? " \\fICOMMAND\\fR" : " [\\fICOMMAND\\fR]";
  return text + "\n";
}

std::string Footer(const std::string& footer) {
  if (footer.empty()) return "";
  if (!footer.starts_with("Example")) return fmt::format(".SH NOTES\n{}\n", Roff(footer));
  const std::string examples =
      absl::StrReplaceAll(footer.substr(footer.find('\n')), {{"\n  ", "\n"}});
  return fmt::format(".SH EXAMPLES\n.EX\n{}\n.EE\n", Roff(examples.substr(1)));
}

std::string SettingEntries(const std::string& toml) {
  std::string text;
  std::string help;
  const std::vector<std::string> lines = absl::StrSplit(toml, '\n', absl::SkipEmpty());
  for (const std::string& line : lines) {
    if (line.starts_with('[')) {
      text += fmt::format(".SS {}\n", line);
    } else if (line.starts_with("# ")) {
      help = line.substr(2);
    } else {
      text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", Roff(line), Roff(help));
    }
  }
  return text;
}

constexpr std::string_view kSeeAlso =
    ".SH SEE ALSO\n.BR driftgate (1),\n.BR driftgate.toml (5),\n.BR driftgated (8)\n";

}  // namespace

std::string PageName(const Command& command) { return absl::StrJoin(command.words, "-"); }

std::string CommandPage(const Command& command, int section) {
  std::string text = Heading(PageName(command), section, command.summary) + Synopsis(command);
  if (!command.commands.empty()) text += ".SH COMMANDS\n";
  std::string group = "Subcommands";
  for (const Command& child : command.commands) {
    if (std::exchange(group, child.group) != child.group) text += ".SS " + Roff(group) + "\n";
    text += fmt::format(".TP\n.B {}\n{}; see\n.BR {} ({}).\n", child.words.back(),
                        Roff(child.summary), PageName(child), section);
  }
  if (!command.positionals.empty()) text += ".SH ARGUMENTS\n";
  for (const Argument& argument : command.positionals) text += Entry(argument);
  text += ".SH OPTIONS\n";
  for (const Argument& argument : command.options) text += Entry(argument);
  return fmt::format("{}{}.SH EXIT STATUS\n0 when done, 1 on failure and 2 for wrong usage.\n{}",
                     text, Footer(command.footer), kSeeAlso);
}

std::string SettingsPage(const std::string& first, const std::string& toml) {
  std::string text = Heading("driftgate.toml", 5, "The settings of driftgate and driftgated") +
                     R"(.SH DESCRIPTION
Both programs read this TOML file when \fB\-\-config\fR names it.
\fB\-\-set\fR \fISECTION\fB.\fIKEY\fB=\fIVALUE\fR overrides one setting.
An unknown key is an error, and \fBdriftgated \-\-check\-config\fR finds it without starting.
.SH THE FIRST SETTINGS
Most sites need no others, and \fBdriftgate init\fR writes a file with these.
Each is shown with its default.
)";
  text += SettingEntries(first) + ".SH ALL SETTINGS\n" + SettingEntries(toml);
  return text.append(kSeeAlso);
}

}  // namespace driftgate::manual
