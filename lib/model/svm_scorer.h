#pragma once

#include <array>
#include <span>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/matrix.h"
#include "lib/base/status.h"

namespace driftgate {

// Checks a classifier that was read from outside.
absl::Status ValidateSvm(const internal::RbfSvm& svm, size_t dimensions);

// Scores points in single precision and with a ReducedSet, with a bound on the error. A score that
// the bound leaves on either side of the threshold is redone in double, so verdicts are LIBSVM's on
// every instruction set. Thread-safe.
class SvmScorer {
 public:
  SvmScorer(internal::RbfSvm svm, double threshold);

  void Score(const Matrix& points, std::span<double> scores) const;

  // How many support vectors a score takes in single precision.
  size_t terms() const { return (terms_[0].size() + terms_[1].size()) / (dimensions_ + 1); }

  // The plain twin, summed as LIBSVM sums it.
  double ScoreExactly(std::span<const double> point) const;

 private:
  void ScoreTile(const Matrix& points, size_t first, std::span<double> scores) const;
  double ErrorBound(double norm_squared, double mass) const;
  double ScoreInDouble(std::span<const double> point) const;

  internal::RbfSvm svm_;
  double threshold_;
  size_t dimensions_;
  // Points are multiplied by this, so that a kernel value is 2^-(squared distance).
  double unit_;
  // The largest coefficient's size. Terms are in this unit.
  double coefficient_unit_ = 0;
  // See ReducedSet.
  double reduction_error_ = 0;
  // Beyond this squared norm, every kernel value is under 2^-100.
  double far_squared_ = 0;
  // Terms for SumPowersOfTwo: of the positive coefficients, then of the negative.
  std::array<std::vector<float>, 2> terms_;
  // For SumGaussians.
  Matrix columns_;
};

}  // namespace driftgate
