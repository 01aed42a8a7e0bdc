#include "tools/cli/incident_text.h"

#include <map>

#include <absl/strings/str_split.h>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/incident/incident.h"
#include "tools/cli/output.h"

namespace driftgate {
namespace {

constexpr int kShownOfAKind = 2;
constexpr size_t kTextColumns = 100;

// `text` after `lead`, broken into lines that are indented as far.
std::string Hanging(const std::string& lead, const std::string& text) {
  std::string lines = lead;
  size_t column = lead.size();
  for (const absl::string_view word : absl::StrSplit(Printable(text), ' ')) {
    if (column > lead.size() && column + word.size() >= kTextColumns) {
      lines += '\n' + std::string(column = lead.size(), ' ');
    } else if (column > lead.size()) {
      lines += ' ';
      ++column;
    }
    lines.append(word.data(), word.size());
    column += word.size();
  }
  return lines + '\n';
}

}  // namespace

std::string IncidentText(const v1::Incident& incident, bool whole) {
  std::string text = fmt::format(
      "{}  {}  {} to {} UTC{}{}\n", Printable(HostWords(incident)), EnumName(incident.severity()),
      ShortTime(incident.has_raised() ? incident.raised() : incident.opened()),
      ShortTime(incident.last_seen()), whole ? "  " + EnumName(incident.state()) : "",
      incident.has_owner() ? ", owned by " + Printable(incident.owner()) : "");
  std::map<std::string, int> of_kind;
  int hidden = 0;
  for (const v1::Finding& finding : incident.findings()) {
    if (++of_kind[finding.kind()] > kShownOfAKind && !whole) {
      ++hidden;
      continue;
    }
    const std::string lead =
        fmt::format("  {:<16} {:<7}", Printable(finding.kind()), EnumName(finding.severity()));
    text +=
        Hanging(lead, finding.summary() +
                          (finding.has_peer_owner()
                               ? fmt::format(" {}: {}.", finding.peer(), finding.peer_owner())
                               : "") +
                          (finding.has_technique() ? " ATT&CK " + finding.technique() + "." : "") +
                          (finding.has_sensor() ? " Seen by " + finding.sensor() + "." : ""));
  }
  if (hidden > 0) text += fmt::format("  and {} of these kinds\n", Counted(hidden, "more finding"));
  for (const v1::IncidentNote& note : incident.notes()) {
    const char* const between = note.action().empty() || note.text().empty() ? "" : ": ";
    text += Hanging(
        fmt::format("  {}  ", ShortTime(note.time())),
        fmt::format("{} {}{}{}", note.author(), note.action().empty() ? "wrote: " : note.action(),
                    between, note.text()));
  }
  return text;
}

}  // namespace driftgate
