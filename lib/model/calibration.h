// Platt scaling (Platt 1999), fitted by Newton's method with his smoothed targets.
#pragma once

#include <span>

#include "driftgate/internal/bundle.pb.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

// `scores[i]` is what a model that did not train on `rows[i]` gave it.
internal::Calibration FitCalibration(std::span<const double> scores, const Evidence& rows);

double AttackProbability(const internal::Calibration& calibration, double score);

}  // namespace driftgate
