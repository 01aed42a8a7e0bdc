#include "lib/adapt/step.h"

#include "lib/base/text.h"

namespace driftgate {

v1::Event& StepContext::Log(v1::EventKind kind, std::string message) {
  v1::Event& event = std::get<Announce>(commands.emplace_back(Announce{})).event;
  *event.mutable_time() = ToProto(now);
  event.set_kind(kind);
  event.set_message(std::move(message));
  return event;
}

bool NoteProgress(const EvidenceArrived& event, v1::LabelProgress& progress) {
  const bool advanced = event.answered > progress.answered();
  progress.set_requested(event.requested);
  progress.set_answered(event.answered);
  return advanced;
}

std::string MissingLabels(const v1::LabelProgress& progress, const std::string& kind) {
  std::string text = Counted(progress.needed() - progress.answered(), kind + " label");
  if (progress.answered() > 0)
    text += fmt::format(" ({} of {} are in)", progress.answered(), progress.needed());
  if (progress.requested() < progress.needed()) {
    text += fmt::format("; {} cannot be requested until there is more traffic or label budget",
                        progress.needed() - progress.requested());
  }
  return text;
}

}  // namespace driftgate
