#include "lib/sensor/explanation.h"

#include <algorithm>

#include "lib/flow/window.h"

namespace driftgate {
namespace {

constexpr size_t kFeaturesExplained = 5;
constexpr int kBenignFlows = 4;

internal::EvidenceRow MedianFlow(const internal::ModelBundle& bundle) {
  internal::EvidenceRow row;
  for (const internal::FeatureProfile& profile : bundle.baseline().profiles()) {
    const auto& shares = profile.shares();
    if (row.numbers_size() < bundle.schema().numbers_size()) {
      const auto at = std::ranges::lower_bound(shares, 0.5) - shares.begin();
      row.add_numbers(at < profile.edges_size() ? profile.edges(at) : 0);
    } else {
      const auto at = std::ranges::max_element(shares) - shares.begin();
      row.add_categories(at < profile.categories_size() ? profile.categories(at) : 0);
    }
  }
  return row;
}

// The first benign row of each of a few equal parts of the training set.
Evidence BenignFlows(const internal::ModelBundle& bundle) {
  Evidence rows;
  const auto part = [&](int number) {
    return bundle.training().begin() + number * bundle.training_size() / kBenignFlows;
  };
  for (int number = 0; number < kBenignFlows; ++number) {
    const auto benign = std::find_if_not(part(number), part(number + 1), IsAttack);
    if (benign != part(number + 1)) rows.push_back(*benign);
  }
  if (rows.empty()) rows.push_back(MedianFlow(bundle));
  return rows;
}

// For each feature, numbers first, how the score of `base` changes when it takes that of `donor`.
std::vector<double> Changes(const Model& model, const internal::EvidenceRow& base,
                            const internal::EvidenceRow& donor) {
  const int numbers = base.numbers_size();
  const int features = numbers + base.categories_size();
  FeatureRows rows;
  rows.numbers.Reshape(features + 1, numbers);
  rows.categories.Reshape(features + 1, base.categories_size());
  for (int row = 0; row <= features; ++row) {
    std::ranges::copy(base.numbers(), rows.numbers[row].begin());
    std::ranges::copy(base.categories(), rows.categories[row].begin());
    if (row < numbers) {
      rows.numbers[row][row] = donor.numbers(row);
    } else if (row < features) {
      rows.categories[row][row - numbers] = donor.categories(row - numbers);
    }
  }
  std::vector<double> scores;
  model.Score(rows, scores);
  const double unchanged = scores.back();
  scores.pop_back();
  for (double& score : scores) score -= unchanged;
  return scores;
}

}  // namespace

std::vector<v1::FeatureWeight> Explain(const Model& model, const v1::Flow& flow) {
  v1::ScoredFlow scored;
  *scored.mutable_flow() = flow;
  const internal::EvidenceRow row = ToEvidence(scored);
  const Evidence benign = BenignFlows(model.bundle());
  std::vector<std::pair<double, int>> weights(flow.numbers_size() + flow.texts_size());
  for (const internal::EvidenceRow& other : benign) {
    const std::vector<double> without = Changes(model, row, other);
    const std::vector<double> alone = Changes(model, other, row);
    for (int i = 0; i < std::ssize(weights); ++i) {
      weights[i] = {weights[i].first + (alone[i] - without[i]) / (2.0 * std::ssize(benign)), i};
    }
  }
  std::ranges::stable_sort(weights, std::greater<>(), &std::pair<double, int>::first);

  std::vector<v1::FeatureWeight> heaviest;
  for (const auto& [weight, column] : weights) {
    if (weight <= 0 || heaviest.size() == kFeaturesExplained) break;
    v1::FeatureWeight& feature = heaviest.emplace_back();
    feature.set_weight(weight);
    if (const int text = column - flow.numbers_size(); text >= 0) {
      feature.set_name(model.schema().texts(text));
      feature.set_text(flow.texts(text));
    } else {
      feature.set_name(model.schema().numbers(column));
      feature.set_number(CleanNumber(flow.numbers(column)));
    }
  }
  return heaviest;
}

}  // namespace driftgate
