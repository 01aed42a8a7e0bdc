#include "lib/model/tree_scorer.h"

#include <bit>
#include <map>

#include "lib/model/preprocessing.h"

namespace driftgate {
namespace {

constexpr int kMaxTreeNodes = 1 << 16;

bool IsSound(const internal::Tree& tree, uint32_t inputs) {
  const int nodes = tree.values_size();
  if (nodes == 0 || nodes > kMaxTreeNodes || tree.inputs_size() != nodes ||
      tree.left_size() != nodes || tree.right_size() != nodes) {
    return false;
  }
  for (int node = 0; node < nodes; ++node) {
    const auto is_later = [&](int64_t child) { return child > node && child < nodes; };
    const bool sound = tree.left(node) == 0
                           ? std::abs(tree.values(node)) < 1e6F
                           : std::isfinite(tree.values(node)) && tree.inputs(node) < inputs &&
                                 is_later(tree.left(node)) && is_later(tree.right(node));
    if (!sound) return false;
  }
  return true;
}

// The kernel's name for each node.
std::vector<uint32_t> PlacesOf(const internal::Tree& tree) {
  std::vector<uint32_t> places(tree.values_size());
  uint32_t next_split = kFirstSplit;
  for (int node = 0; node < tree.values_size(); ++node) {
    places[node] = tree.left(node) == 0 ? std::bit_cast<uint32_t>(tree.values(node)) : next_split++;
  }
  return places;
}

}  // namespace

absl::Status ValidateTrees(const internal::Member& member, const v1::FeatureSchema& schema) {
  const auto inputs =
      static_cast<uint32_t>(CountInputs(member.preprocessing(), schema.numbers_size()));
  const auto is_sound = [&](const internal::Tree& tree) { return IsSound(tree, inputs); };
  if (inputs == 0 || member.preprocessing().vocabularies_size() != schema.texts_size() ||
      !std::ranges::all_of(member.trees().trees(), is_sound)) {
    return DataLoss("its trees do not fit its features");
  }
  return absl::OkStatus();
}

TreeScorer::TreeScorer(const internal::Member& member, int numbers) {
  std::vector<Input> every_input(numbers);
  for (size_t column = 0; column < every_input.size(); ++column)
    every_input[column].column = column;
  size_t column = 0;
  for (const internal::Vocabulary& known : member.preprocessing().vocabularies()) {
    for (const uint64_t hash : known.hashes()) every_input.push_back({column, hash});
    ++column;
  }

  std::map<uint32_t, uint32_t> offsets;
  const auto offset_of = [&](uint32_t input) {
    const auto [entry, is_new] = offsets.emplace(input, inputs_.size() * kTreeTile);
    if (is_new) inputs_.push_back(every_input[input]);
    return entry->second;
  };
  for (const internal::Tree& tree : member.trees().trees()) {
    const std::vector<uint32_t> places = PlacesOf(tree);
    const size_t first = splits_.size();
    if (tree.left(0) == 0) {
      splits_.push_back({offset_of(0), 0, places[0], places[0]});
    } else {
      for (int node = 0; node < tree.values_size(); ++node) {
        if (tree.left(node) == 0) continue;
        splits_.push_back({offset_of(tree.inputs(node)), tree.values(node), places[tree.left(node)],
                           places[tree.right(node)]});
      }
    }
    sizes_.push_back(splits_.size() - first);
  }
}

void TreeScorer::FillTile(const FeatureRows& rows, size_t first, size_t count, float* tile) const {
  for (const Input& input : inputs_) {
    for (size_t flow = 0; flow < count; ++flow) {
      tile[flow] =
          input.category
              ? static_cast<float>(rows.categories[first + flow][input.column] == input.category)
              : static_cast<float>(CleanNumber(rows.numbers[first + flow][input.column]));
    }
    tile += kTreeTile;
  }
}

void TreeScorer::Score(const FeatureRows& rows, std::span<double> scores) const {
  thread_local std::vector<float> tile;
  tile.resize(inputs_.size() * kTreeTile);
  std::array<float, kTreeTile> sums;
  for (size_t first = 0; first < rows.size(); first += kTreeTile) {
    const size_t count = std::min(kTreeTile, rows.size() - first);
    FillTile(rows, first, count, tile.data());
    SumLeaves(splits_.data(), sizes_, tile.data(), count, sums.data());
    std::copy_n(sums.begin(), count, &scores[first]);
  }
}

}  // namespace driftgate
