#pragma once

#include <array>

#include "lib/detect/detector.h"

namespace driftgate {

// Each is defined in its detector's file.
Kind AnsweredAttackKind();
Kind BeaconKind();
Kind DnsTunnelKind();
Kind FloodKind();
Kind GuessingKind();
Kind IndicatorKind();
Kind LateralKind();
Kind LongConnectionKind();
Kind ModelAlertKind();
Kind PortScanKind();
Kind ProbedKind();
Kind RetryingKind();
Kind SignatureKind();
Kind SweepKind();
Kind UploadKind();

// Of two equally severe findings about a flow, the first gives its verdict's reason.
inline constexpr std::array kAllKinds = {
    IndicatorKind, FloodKind,    SweepKind,     PortScanKind,       GuessingKind,
    BeaconKind,    RetryingKind, UploadKind,    LongConnectionKind, LateralKind,
    DnsTunnelKind, ProbedKind,   SignatureKind, ModelAlertKind,     AnsweredAttackKind};

}  // namespace driftgate
