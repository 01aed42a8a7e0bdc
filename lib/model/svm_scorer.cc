#include "lib/model/svm_scorer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lib/model/rbf_kernel.h"
#include "lib/model/reduced_set.h"

namespace driftgate {
namespace {

constexpr size_t kMaxDimensions = 64;
// Farther out than this, squared, rounding can move an exponent by 1/16 and the error bound, which
// is of first order, no longer holds.
constexpr double kFastNormSquared = 2000;

Matrix AsColumns(const internal::RbfSvm& svm) {
  const size_t count = svm.coefficients_size();
  Matrix columns(1 + svm.support_vectors().columns(),
                 (count + kGaussianBlock - 1) / kGaussianBlock * kGaussianBlock);
  std::ranges::copy(svm.coefficients(), columns[0].begin());
  auto value = svm.support_vectors().values().begin();
  for (size_t vector = 0; vector < count; ++vector) {
    for (size_t row = 1; row < columns.rows(); ++row) columns[row][vector] = *value++;
  }
  return columns;
}

}  // namespace

absl::Status ValidateSvm(const internal::RbfSvm& svm, size_t dimensions) {
  const auto usable = [](double value) { return std::abs(value) < 1e100; };
  if (dimensions > kMaxDimensions || svm.support_vectors().columns() != dimensions ||
      std::cmp_not_equal(svm.support_vectors().values_size(),
                         svm.coefficients_size() * dimensions)) {
    return DataLoss("its support vectors do not fit its projection");
  }
  if (!usable(svm.gamma()) || svm.gamma() <= 0 || !usable(svm.rho()) ||
      !std::ranges::all_of(svm.coefficients(), usable) ||
      !std::ranges::all_of(svm.support_vectors().values(), usable)) {
    return DataLoss("its classifier holds values out of range");
  }
  return absl::OkStatus();
}

// With X and S the scaled point and support vector, and c the coefficient in its unit,
//   c * kernel = 2^((log2 c - |S|^2) - |X|^2 + 2 S . X),
// which costs one multiply-add for each dimension and none for the coefficient.
SvmScorer::SvmScorer(internal::RbfSvm svm, double threshold)
    : svm_(std::move(svm)),
      threshold_(threshold),
      dimensions_(svm_.support_vectors().columns()),
      unit_(std::sqrt(svm_.gamma() * std::numbers::log2e)) {
  columns_ = AsColumns(svm_);
  for (const double c : svm_.coefficients())
    coefficient_unit_ = std::max(coefficient_unit_, std::abs(c));
  if (svm_.in_double()) return;
  const ReducedSet reduced = ReducedSet::Of(svm_);
  reduction_error_ = reduced.error;
  for (const double c : reduced.coefficients)
    coefficient_unit_ = std::max(coefficient_unit_, std::abs(c));
  const double* vector = svm_.support_vectors().values().data();
  double largest_norm = 0;
  for (const double c : reduced.coefficients) {
    const std::span<const double> s(std::exchange(vector, vector + dimensions_), dimensions_);
    double norm_squared = 0;
    for (const double value : s) norm_squared += unit_ * value * unit_ * value;
    largest_norm = std::max(largest_norm, std::sqrt(norm_squared));
    // A vector this far out adds under 2^-100 to any point that the kernel scores.
    if (c == 0 || norm_squared > 4 * kFastNormSquared) continue;
    std::vector<float>& terms = terms_[c > 0 ? 0 : 1];
    terms.push_back(static_cast<float>(std::log2(std::abs(c) / coefficient_unit_) - norm_squared));
    for (const double value : s) terms.push_back(static_cast<float>(2 * unit_ * value));
  }
  far_squared_ = (largest_norm + 10) * (largest_norm + 10);
  for (std::vector<float>& terms : terms_) {
    if (terms.size() / (dimensions_ + 1) % 2 == 0) continue;
    terms.push_back(-1000);
    terms.resize(terms.size() + dimensions_);
  }
}

void SvmScorer::Score(const Matrix& points, std::span<double> scores) const {
  if (svm_.in_double()) {
    for (size_t row = 0; row < points.rows(); ++row) scores[row] = ScoreInDouble(points[row]);
    return;
  }
  for (size_t first = 0; first < points.rows(); first += kRbfTile) {
    ScoreTile(points, first, scores.subspan(first, std::min(kRbfTile, points.rows() - first)));
  }
}

void SvmScorer::ScoreTile(const Matrix& points, size_t first, std::span<double> scores) const {
  const size_t width = dimensions_ + 1;
  alignas(64) std::array<float, (kMaxDimensions + 1) * kRbfTile> tile;
  std::fill_n(tile.begin(), width * kRbfTile, 0.0F);
  std::array<double, kRbfTile> norms_squared{};
  for (size_t flow = 0; flow < scores.size(); ++flow) {
    const std::span<const double> point = points[first + flow];
    for (const double value : point) norms_squared[flow] += unit_ * value * unit_ * value;
    if (norms_squared[flow] > kFastNormSquared) continue;
    tile[flow] = static_cast<float>(-norms_squared[flow]);
    for (size_t k = 0; k < dimensions_; ++k) {
      tile[(k + 1) * kRbfTile + flow] = static_cast<float>(unit_ * point[k]);
    }
  }
  alignas(64) std::array<std::array<float, kRbfTile>, 2> sums;
  for (size_t sign = 0; sign < 2; ++sign) {
    SumPowersOfTwo(terms_[sign].data(), terms_[sign].size() / width, width, tile.data(),
                   scores.size(), sums[sign].data());
  }
  for (size_t flow = 0; flow < scores.size(); ++flow) {
    const bool fast = norms_squared[flow] <= kFastNormSquared;
    const double positive = fast ? sums[0][flow] : 0;
    const double negative = fast ? sums[1][flow] : 0;
    scores[flow] = coefficient_unit_ * (positive - negative) - svm_.rho();
    const bool bounded = fast || norms_squared[flow] > far_squared_;
    if (!bounded || std::abs(scores[flow] - threshold_) <=
                        ErrorBound(fast ? norms_squared[flow] : 0, positive + negative)) {
      scores[flow] = ScoreInDouble(points[first + flow]);
    }
  }
}

// An exponent t is a sum of parts whose sizes total at most 8 |X|^2 - 2 t, and is off by at most
// (dimensions + 4) roundings of that. Over n terms that sum to `mass`, the mean of -t, weighted by
// the terms themselves, is at most log2(n / mass) by Jensen's inequality. The polynomial and the
// additions contribute a fixed number of roundings, and clamped or dropped terms 2^-100 each.
double SvmScorer::ErrorBound(double norm_squared, double mass) const {
  constexpr double kRounding = 0x1p-24;
  const double count = svm_.coefficients_size() + 4;
  const double floor = count * 0x1p-99;
  const double parts = 8 * norm_squared + 2 * (std::ilogb(count / (mass + floor)) + 1);
  const double roundings = static_cast<double>(dimensions_ + 4) * parts * std::numbers::ln2 * 1.1 +
                           16 + kRbfRun + count / kRbfRun;
  return coefficient_unit_ * (mass * roundings * kRounding + floor) + reduction_error_;
}

// It differs from LIBSVM's score by the order of the additions, and by the powers' last bits.
double SvmScorer::ScoreInDouble(std::span<const double> point) const {
  const auto [sum, mass] = SumGaussians(columns_, svm_.gamma(), point);
  const double count = svm_.coefficients_size() + 16;
  const double bound =
      count * (0x1p-51 * (mass + std::abs(svm_.rho())) + 0x1p-860 * coefficient_unit_);
  const double score = sum - svm_.rho();
  return std::abs(score - threshold_) > bound ? score : ScoreExactly(point);
}

double SvmScorer::ScoreExactly(std::span<const double> point) const {
  const double* vector = svm_.support_vectors().values().data();
  double sum = 0;
  for (const double coefficient : svm_.coefficients()) {
    double distance = 0;
    for (const double value : point) {
      const double difference = value - *vector++;
      distance += difference * difference;
    }
    sum += coefficient * std::exp(-svm_.gamma() * distance);
  }
  return sum - svm_.rho();
}

}  // namespace driftgate
