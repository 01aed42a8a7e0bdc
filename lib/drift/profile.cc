#include "lib/drift/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "lib/model/preprocessing.h"

namespace driftgate {
namespace {

constexpr size_t kProfileSteps = 32;
constexpr size_t kFeaturesNamed = 5;

std::vector<double> SortedNumbers(const FeatureRows& rows, size_t column) {
  std::vector<double> values(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) values[i] = CleanNumber(rows.numbers[i][column]);
  std::ranges::sort(values);
  return values;
}

double ShareAtMost(const std::vector<double>& sorted, double edge) {
  return static_cast<double>(std::ranges::upper_bound(sorted, edge) - sorted.begin()) /
         static_cast<double>(sorted.size());
}

std::map<uint64_t, double> CategoryShares(const FeatureRows& rows, size_t column) {
  std::map<uint64_t, double> shares;
  for (size_t i = 0; i < rows.size(); ++i) ++shares[rows.categories[i][column]];
  for (auto& entry : shares) entry.second /= static_cast<double>(rows.size());
  return shares;
}

}  // namespace

void AddProfiles(const FeatureRows& reference, internal::Baseline& baseline) {
  for (size_t column = 0; column < reference.numbers.columns(); ++column) {
    const std::vector<double> sorted = SortedNumbers(reference, column);
    // An edge just under the least value shows a move below the whole reference.
    std::vector<double> edges = {std::nextafter(sorted.front(), -HUGE_VAL)};
    for (size_t step = 0; step <= kProfileSteps; ++step) {
      const double edge = sorted[step * (sorted.size() - 1) / kProfileSteps];
      if (edge != edges.back()) edges.push_back(edge);
    }
    internal::FeatureProfile& profile = *baseline.add_profiles();
    for (const double edge : edges) {
      profile.add_edges(edge);
      profile.add_shares(ShareAtMost(sorted, edge));
    }
  }
  for (size_t column = 0; column < reference.categories.columns(); ++column) {
    internal::FeatureProfile& profile = *baseline.add_profiles();
    for (const auto& [category, share] : CategoryShares(reference, column)) {
      profile.add_categories(category);
      profile.add_shares(share);
    }
  }
}

void NameMovedFeatures(const internal::Baseline& baseline, const v1::FeatureSchema& schema,
                       const FeatureRows& window, v1::DriftReading& reading) {
  std::vector<std::pair<double, const std::string*>> moves;
  for (int column = 0; column < schema.numbers_size(); ++column) {
    const internal::FeatureProfile& profile = baseline.profiles(column);
    const std::vector<double> sorted = SortedNumbers(window, column);
    double gap = 0;
    for (int i = 0; i < profile.edges_size(); ++i) {
      gap = std::max(gap, std::abs(ShareAtMost(sorted, profile.edges(i)) - profile.shares(i)));
    }
    moves.emplace_back(gap, &schema.numbers(column));
  }
  for (int column = 0; column < schema.texts_size(); ++column) {
    const internal::FeatureProfile& profile = baseline.profiles(schema.numbers_size() + column);
    std::map<uint64_t, double> shares = CategoryShares(window, column);
    double lost = 0;
    for (int i = 0; i < profile.categories_size(); ++i) {
      lost += std::max(0.0, profile.shares(i) - shares[profile.categories(i)]);
    }
    moves.emplace_back(lost, &schema.texts(column));
  }
  std::ranges::stable_sort(moves, [](const auto& a, const auto& b) { return a.first > b.first; });
  moves.resize(std::min(moves.size(), kFeaturesNamed));
  reading.clear_moved_features();
  for (const auto& [distance, name] : moves) {
    if (distance == 0) break;
    v1::MovedFeature& moved = *reading.add_moved_features();
    moved.set_name(*name);
    moved.set_distance(distance);
  }
}

}  // namespace driftgate
