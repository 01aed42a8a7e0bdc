// `answer`: an activity goes on that an analyst has called an attack. It makes an incident of what
// no behaviour has found.

#include "lib/detect/kinds.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class AnsweredAttack final : public Detector {
 public:
  explicit AnsweredAttack(const DetectorContext&) {}

  std::optional<Finding> OnAccusal(const Observation& seen, Accuser accuser) override {
    if (accuser != Accuser::kAnalyst) return std::nullopt;
    Finding finding = Finding::Of(seen, v1::SEVERITY_MEDIUM);
    finding.summary = [service = Service(seen), inbound = seen.flow.inbound(),
                       flows = finding.flows, span = finding.last_seen - finding.first_seen] {
      return fmt::format("An analyst called this an attack: {} {} {} in {}.",
                         CountWords(flows, "flow"), inbound ? "from" : "to", service.Words(),
                         SpanWords(span));
    };
    return finding;
  }
};

}  // namespace

Kind AnsweredAttackKind() {
  return {kAnswerKind,
          1'990'015,
          "traffic that an analyst called an attack",
          "Potentially Bad Traffic",
          "",
          false,
          MakeDetector<AnsweredAttack>};
}

}  // namespace driftgate
