#include "lib/incident/incident.h"

#include "lib/base/enum_name.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr int kMaxNotes = 200;
constexpr size_t kMaxNoteBytes = 1024;
constexpr size_t kMaxOwnerBytes = 256;

template <typename Enum>
absl::StatusOr<Enum> ParseEnumName(std::string_view text, std::string_view what) {
  std::vector<std::string> names;
  for (int number = 1; number < google::protobuf::GetEnumDescriptor<Enum>()->value_count();
       ++number) {
    names.push_back(EnumName(static_cast<Enum>(number)));
    if (names.back() == FoldName(text)) return static_cast<Enum>(number);
  }
  return InvalidArgument("unknown {} {}; choose from {}", what, Quote(text),
                         absl::StrJoin(names, ", "));
}

}  // namespace

absl::StatusOr<v1::Severity> ParseSeverity(std::string_view text) {
  return ParseEnumName<v1::Severity>(text, "severity");
}

absl::StatusOr<v1::IncidentState> ParseIncidentState(std::string_view text) {
  return ParseEnumName<v1::IncidentState>(text, "state");
}

absl::StatusOr<std::string> Apply(const IncidentAction& action, Time now, v1::Incident& incident) {
  if (action.note.size() > kMaxNoteBytes)
    return InvalidArgument("the note is over the limit of {} bytes", kMaxNoteBytes);
  if (action.owner.value_or("").size() > kMaxOwnerBytes)
    return InvalidArgument("the owner is over the limit of {} bytes", kMaxOwnerBytes);
  std::string did;
  std::string whom;
  if (action.state) {
    incident.set_state(*action.state);
    did = action.state == v1::INCIDENT_STATE_OPEN ? "reopened" : EnumName(*action.state);
  } else if (action.owner && !Trim(*action.owner).empty()) {
    incident.set_owner(std::string(Trim(*action.owner)));
    did = "assigned";
    whom = " to " + incident.owner();
  } else if (action.owner) {
    incident.clear_owner();
    did = "unassigned";
  } else if (Trim(action.note).empty()) {
    return InvalidArgument("the note is empty");
  }
  if (incident.notes_size() == kMaxNotes) incident.mutable_notes()->DeleteSubrange(0, 1);
  v1::IncidentNote& note = *incident.add_notes();
  *note.mutable_time() = ToProto(now);
  note.set_author(action.author);
  note.set_action(did + whom);
  note.set_text(action.note);
  return fmt::format("{} incident {}{}", did.empty() ? "wrote a note on" : did, incident.id(),
                     Printable(whom));
}

}  // namespace driftgate
