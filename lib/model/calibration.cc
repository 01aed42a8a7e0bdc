#include "lib/model/calibration.h"

#include <algorithm>
#include <cmath>

namespace driftgate {

double AttackProbability(const internal::Calibration& calibration, double score) {
  return 1 / (1 + std::exp(-(calibration.slope() * score + calibration.intercept())));
}

internal::Calibration FitCalibration(std::span<const double> scores, const Evidence& rows) {
  const auto attacks = static_cast<double>(std::ranges::count_if(rows, IsAttack));
  const double benign = static_cast<double>(rows.size()) - attacks;
  // Targets short of 0 and 1 keep the slope finite when the classes are separable.
  const auto target = [&](size_t i) {
    return IsAttack(rows[i]) ? (attacks + 1) / (attacks + 2) : 1 / (benign + 2);
  };
  const auto loss = [&](double slope, double intercept) {
    double sum = 0;
    for (size_t i = 0; i < scores.size(); ++i) {
      const double z = slope * scores[i] + intercept;
      sum += std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))) - target(i) * z;
    }
    return sum;
  };

  internal::Calibration fit;
  fit.set_intercept(std::log((attacks + 1) / (benign + 1)));
  for (int iteration = 0; iteration < 100; ++iteration) {
    double g_slope = 0;
    double g_intercept = 0;
    double h_slope = 1e-9;
    double h_intercept = 1e-9;
    double h_both = 0;
    for (size_t i = 0; i < scores.size(); ++i) {
      const double p = AttackProbability(fit, scores[i]);
      g_slope += (p - target(i)) * scores[i];
      g_intercept += p - target(i);
      h_slope += p * (1 - p) * scores[i] * scores[i];
      h_both += p * (1 - p) * scores[i];
      h_intercept += p * (1 - p);
    }
    if (std::abs(g_slope) + std::abs(g_intercept) < 1e-7) break;
    const double determinant = h_slope * h_intercept - h_both * h_both;
    double d_slope = (h_intercept * g_slope - h_both * g_intercept) / determinant;
    double d_intercept = (h_slope * g_intercept - h_both * g_slope) / determinant;
    const double before = loss(fit.slope(), fit.intercept());
    int halvings = 0;
    for (; halvings < 30; ++halvings, d_slope /= 2, d_intercept /= 2) {
      if (loss(fit.slope() - d_slope, fit.intercept() - d_intercept) < before) break;
    }
    if (halvings == 30) break;
    fit.set_slope(fit.slope() - d_slope);
    fit.set_intercept(fit.intercept() - d_intercept);
  }
  return fit;
}

}  // namespace driftgate
