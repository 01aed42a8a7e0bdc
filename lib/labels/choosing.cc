#include "lib/labels/choosing.h"

#include <algorithm>
#include <array>
#include <numeric>

#include <Eigen/Core>

#include "lib/base/statistics.h"

namespace driftgate {
namespace {

enum class Aim : uint8_t { kThreshold, kLikely, kUnlike };
constexpr std::array kAims = {Aim::kUnlike,    Aim::kThreshold, Aim::kLikely,    Aim::kUnlike,
                              Aim::kThreshold, Aim::kLikely,    Aim::kThreshold, Aim::kUnlike,
                              Aim::kLikely,    Aim::kThreshold};

// Distances to the incumbent's training rows are measured on a sample of this many.
constexpr size_t kKnownRows = 512;
// Flows whose squared distance, in standard deviations, is below this count as duplicates.
constexpr float kNearDuplicate = 0.01F;

// For MostRepresentative: the quantile at which distances are capped, and how many flows it tries.
constexpr double kStrangestShare = 0.995;
constexpr int kTries = 8;

// A column for each flow.
using Points = Eigen::MatrixXf;

// Numbers go on a log scale. A text gives four bits of its hash, in which other texts mostly
// differ.
void Embed(const FeatureRows& rows, Eigen::Index first, Points& points) {
  for (size_t row = 0; row < rows.size(); ++row) {
    float* out = points.col(first + static_cast<Eigen::Index>(row)).data();
    for (const double number : rows.numbers[row])
      *out++ = static_cast<float>(SignedLog(CleanNumber(number)));
    for (const uint64_t category : rows.categories[row]) {
      for (const int bit : {16, 28, 40, 52}) *out++ = static_cast<float>((category >> bit) & 1);
    }
  }
}

// The parts side by side, standardised together.
Points EmbedAll(const std::array<const FeatureRows*, 3>& parts) {
  const FeatureRows& first = *parts.front();
  size_t flows = 0;
  for (const FeatureRows* part : parts) flows += part->size();
  Points points(first.numbers.columns() + 4 * first.categories.columns(), flows);
  Eigen::Index at = 0;
  for (const FeatureRows* part : parts) {
    Embed(*part, at, points);
    at += static_cast<Eigen::Index>(part->size());
  }
  points.colwise() -= Eigen::VectorXf(points.rowwise().mean());
  // The floor keeps a feature that hardly varies from outweighing the rest.
  const Eigen::ArrayXf deviations = points.array().square().rowwise().mean().sqrt().max(0.05F);
  points.array().colwise() /= deviations;
  return points;
}

// For each of `from`, the squared distance to the nearest of `to`.
Eigen::ArrayXf NearestDistances(const Eigen::Ref<const Points>& from,
                                const Eigen::Ref<const Points>& to) {
  constexpr float kFar = 1e9F;
  if (to.cols() == 0) return Eigen::ArrayXf::Constant(from.cols(), kFar);
  Points distances = -2 * to.transpose() * from;
  distances.colwise() += Eigen::VectorXf(to.colwise().squaredNorm());
  return (distances.colwise().minCoeff() + from.colwise().squaredNorm()).array().max(0);
}

// Nothing if every weight is 0.
std::optional<size_t> DrawByWeight(std::vector<double> weights, Random& random) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  if (weights.back() <= 0) return std::nullopt;
  return std::ranges::upper_bound(weights, random.Unit() * weights.back()) - weights.begin();
}

class Chooser {
 public:
  Chooser(const Model& incumbent, const FeatureRows& candidates, const FeatureRows& asked,
          Random& random)
      : random_(random), chances_(incumbent.Probabilities(candidates)) {
    incumbent.Score(candidates, margins_);
    for (double& margin : margins_) margin -= incumbent.bundle().threshold();

    const auto& training = incumbent.bundle().training();
    Evidence sample;
    for (const size_t i : random.Choose(kKnownRows, training.size()))
      sample.push_back(training[static_cast<int>(i)]);
    const FeatureRows known = FeaturesOf(sample);
    const Points all = EmbedAll({&candidates, &asked, &known});
    points_ = all.leftCols(candidates.size());
    to_asked_ = NearestDistances(points_, all.middleCols(points_.cols(), asked.size()));
    to_known_ = NearestDistances(points_, all.rightCols(known.size()));
  }

  std::optional<size_t> Take(Aim aim) {
    std::optional<size_t> chosen;
    if (aim == Aim::kLikely) chosen = DrawByWeight(Eligible(chances_), random_);
    if (aim == Aim::kUnlike) chosen = MostRepresentative();
    if (!chosen) chosen = NearestThreshold();
    if (chosen) to_asked_ = to_asked_.min(DistancesTo(*chosen));
    return chosen;
  }

 private:
  std::vector<double> Eligible(std::vector<double> weights) const {
    for (size_t i = 0; i < weights.size(); ++i) {
      if (to_asked_[i] < kNearDuplicate) weights[i] = 0;
    }
    return weights;
  }

  std::optional<size_t> NearestThreshold() const {
    std::vector<double> nearness(margins_.size());
    std::ranges::transform(margins_, nearness.begin(),
                           [](double m) { return 1 / (1 + std::abs(m)); });
    nearness = Eligible(std::move(nearness));
    const auto nearest = std::ranges::max_element(nearness);
    return *nearest > 0 ? std::optional<size_t>(nearest - nearness.begin()) : std::nullopt;
  }

  // Of some flows drawn for their unlikeness, the one that brings the others nearest to a labelled
  // flow. As in k-means++ seeding, this prefers a group of unfamiliar flows to a lone outlier.
  std::optional<size_t> MostRepresentative() {
    const std::vector<double> unlikeness = Eligible(Unlikeness());
    const Eigen::ArrayXf before =
        Eigen::Map<const Eigen::ArrayXd>(unlikeness.data(), points_.cols()).cast<float>();
    std::optional<size_t> best;
    float best_gain = 0;
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const std::optional<size_t> drawn = DrawByWeight(unlikeness, random_);
      if (!drawn) break;
      const float gain = (before - DistancesTo(*drawn)).max(0).sum();
      if (gain > best_gain) best = drawn;
      best_gain = std::max(best_gain, gain);
    }
    return best;
  }

  Eigen::ArrayXf DistancesTo(size_t candidate) const {
    return (points_.colwise() - points_.col(candidate)).colwise().squaredNorm().array().transpose();
  }

  // The cap keeps a few wild outliers from taking every request.
  std::vector<double> Unlikeness() const {
    std::vector<double> distances(margins_.size());
    for (size_t i = 0; i < distances.size(); ++i) {
      if (margins_[i] <= 0) distances[i] = std::min(to_asked_[i], to_known_[i]);
    }
    std::vector<double> sorted = distances;
    std::ranges::sort(sorted);
    const double cap = Quantile(sorted, kStrangestShare);
    for (double& distance : distances) distance = cap > 0 ? std::min(distance, cap) : distance;
    return distances;
  }

  Random& random_;
  // Each has an entry for each candidate.
  std::vector<double> chances_;
  std::vector<double> margins_;
  Points points_;
  Eigen::ArrayXf to_asked_;
  Eigen::ArrayXf to_known_;
};

}  // namespace

std::vector<size_t> ChooseRequests(const Model& incumbent, const FeatureRows& candidates,
                                   const FeatureRows& asked, int64_t turn, size_t count,
                                   Random& random) {
  std::vector<size_t> chosen;
  if (candidates.size() == 0) return chosen;
  Chooser chooser(incumbent, candidates, asked, random);
  while (chosen.size() < count) {
    const std::optional<size_t> next = chooser.Take(kAims[turn++ % kAims.size()]);
    if (!next) break;
    chosen.push_back(*next);
  }
  return chosen;
}

}  // namespace driftgate
