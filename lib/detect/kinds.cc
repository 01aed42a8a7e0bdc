#include <array>

#include "lib/base/text.h"
#include "lib/detect/detector.h"

namespace driftgate {

extern const Kind kAnsweredAttackKind, kBeaconKind, kDnsTunnelKind, kFloodKind, kGuessingKind,
    kLateralKind, kLongConnectionKind, kModelAlertKind, kPortScanKind, kProbedKind, kRetryingKind,
    kSignatureKind, kSweepKind, kUploadKind;
extern const Kind kIndicatorKind;

std::span<const Kind> Kinds() {
  // Of two equally severe findings about a flow, the first gives its verdict's reason.
  static const std::array kinds = {
      kIndicatorKind, kFloodKind,    kSweepKind,     kPortScanKind,       kGuessingKind,
      kBeaconKind,    kRetryingKind, kUploadKind,    kLongConnectionKind, kLateralKind,
      kDnsTunnelKind, kProbedKind,   kSignatureKind, kModelAlertKind,     kAnsweredAttackKind};
  return kinds;
}

absl::StatusOr<const Kind*> FindKind(std::string_view name) {
  return FindByName(Kinds(), name, "kind");
}

}  // namespace driftgate
