// Vectors that lie close together are replaced by their projection, in the kernel's space, on a few
// of them (Schölkopf and colleagues, 1999). Those are chosen greedily, by a pivoted Cholesky
// factorisation. Every point has length 1 in that space, so the length of what the projection
// leaves out bounds the error of every score.
#include "lib/model/reduced_set.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include <Eigen/Core>

namespace driftgate {
namespace {

// Work grows with the cube of a group's size, and a small group saves little.
constexpr size_t kLargestGroup = 512;
constexpr size_t kSmallestGroup = 128;
// Of the sum of a group's coefficients' sizes: less than single precision may cost anyway.
constexpr double kGroupTolerance = 1.5e-6;
// A vector this close to the span of the chosen ones would add only rounding.
constexpr double kLeastPivot = 1e-11;

using Vectors = Eigen::Map<const Eigen::MatrixXd>;

Eigen::MatrixXd KernelMatrix(const Vectors& vectors, std::span<const int> group, double gamma) {
  const auto size = std::ssize(group);
  Eigen::MatrixXd kernel(size, size);
  for (Eigen::Index i = 0; i < size; ++i) {
    for (Eigen::Index j = 0; j <= i; ++j) {
      const double distance = (vectors.col(group[i]) - vectors.col(group[j])).squaredNorm();
      // Smaller values would only bring slow, subnormal products.
      kernel(i, j) = kernel(j, i) = gamma * distance < 50 ? std::exp(-gamma * distance) : 0;
    }
  }
  return kernel;
}

// `exact` itself, unless three quarters of the vectors come within `tolerance` of it.
Eigen::VectorXd Project(const Eigen::MatrixXd& kernel, const Eigen::VectorXd& exact,
                        double tolerance) {
  const Eigen::Index size = exact.size();
  Eigen::MatrixXd factor(size, 3 * size / 4);
  std::vector<Eigen::Index> chosen;
  Eigen::VectorXd weights(factor.cols());
  // Of each vector: its product with what is left out, and its squared distance from the span.
  Eigen::ArrayXd overlap = kernel * exact;
  Eigen::ArrayXd distance = Eigen::ArrayXd::Ones(size);
  for (double left = exact.dot(overlap.matrix()); left > tolerance * tolerance;) {
    const auto k = std::ssize(chosen);
    Eigen::Index best = 0;
    const double gain =
        (distance > kLeastPivot).select(overlap.square() / distance, 0).maxCoeff(&best);
    if (k == factor.cols() || gain == 0) return exact;
    const double pivot = std::sqrt(distance[best]);
    const Eigen::VectorXd row = factor.row(best).head(k);
    factor.col(k) = (kernel.col(best) - factor.leftCols(k) * row) / pivot;
    weights[k] = overlap[best] / pivot;
    overlap -= weights[k] * factor.col(k).array();
    distance -= factor.col(k).array().square();
    left -= gain;
    chosen.push_back(best);
  }
  Eigen::VectorXd reduced = Eigen::VectorXd::Zero(size);
  for (Eigen::Index k = std::ssize(chosen) - 1; k >= 0; --k)
    reduced[chosen[k]] = (weights[k] - factor.col(k).dot(reduced)) / factor(chosen[k], k);
  return reduced;
}

void ReduceGroup(const Vectors& vectors, std::span<const int> group, double gamma,
                 ReducedSet& set) {
  Eigen::VectorXd exact(group.size());
  std::ranges::transform(group, exact.begin(), [&](int i) { return set.coefficients[i]; });
  const double mass = exact.lpNorm<1>();
  const Eigen::MatrixXd kernel = KernelMatrix(vectors, group, gamma);
  const Eigen::VectorXd reduced = Project(kernel, exact, kGroupTolerance * mass);

  // The error is measured afresh, with room for the rounding of that.
  const Eigen::VectorXd change = reduced - exact;
  const double rounding = 0x1p-52 * kLargestGroup * std::pow(change.lpNorm<1>(), 2);
  const double error = std::sqrt(std::abs(change.dot(kernel * change)) + rounding);
  // Large coefficients that cancel would cost precision.
  if (!(error <= 2 * kGroupTolerance * mass && reduced.lpNorm<1>() <= 3 * mass)) return;
  for (Eigen::Index i = 0; i < reduced.size(); ++i) set.coefficients[group[i]] = reduced[i];
  set.error += error;
}

// Halves the vectors along the dimension in which the middle half of them is widest.
void ReduceAll(const Vectors& vectors, std::span<int> some, double gamma, ReducedSet& set) {
  if (some.size() <= kLargestGroup) return ReduceGroup(vectors, some, gamma, set);
  const auto sort_by = [&](Eigen::Index k) {
    std::ranges::stable_sort(some, {}, [&](int i) { return vectors(k, i); });
    return vectors(k, some[3 * some.size() / 4]) - vectors(k, some[some.size() / 4]);
  };
  std::pair<double, Eigen::Index> widest;
  for (Eigen::Index k = 0; k < vectors.rows(); ++k) widest = std::max(widest, {sort_by(k), k});
  sort_by(widest.second);
  ReduceAll(vectors, some.first(some.size() / 2), gamma, set);
  ReduceAll(vectors, some.subspan(some.size() / 2), gamma, set);
}

}  // namespace

ReducedSet ReducedSet::Of(const internal::RbfSvm& svm) {
  ReducedSet set{{svm.coefficients().begin(), svm.coefficients().end()}};
  const Vectors vectors(svm.support_vectors().values().data(), svm.support_vectors().columns(),
                        svm.coefficients_size());
  if (set.coefficients.size() < kSmallestGroup || vectors.rows() == 0) return set;
  std::vector<int> all(set.coefficients.size());
  std::iota(all.begin(), all.end(), 0);
  ReduceAll(vectors, all, svm.gamma(), set);
  return set;
}

}  // namespace driftgate
