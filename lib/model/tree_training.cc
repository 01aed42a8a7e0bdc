#include "lib/model/tree_training.h"

#include <array>
#include <limits>

#include <xgboost/c_api.h>

#include "lib/base/json.h"
#include "lib/base/status.h"

namespace driftgate {
namespace {

// A base score of one half is a margin of 0, so a score is the sum of its leaves and nothing else.
constexpr auto kXgboostSettings = std::to_array<std::pair<const char*, const char*>>({
    {"objective", "binary:logistic"},
    {"base_score", "0.5"},
    {"tree_method", "hist"},
    {"max_depth", "6"},
    {"eta", "0.3"},
    {"nthread", "1"},
    {"verbosity", "0"},
});

// Its input is finite and well formed, so only a lack of memory makes a call fail.
void Succeed(int result) {
  if (result != 0) Require(false, XGBGetLastError());
}

std::vector<float> BalancedWeights(const Evidence& rows) {
  std::array<double, 2> totals{};
  for (const internal::EvidenceRow& row : rows) totals[IsAttack(row) ? 1 : 0] += row.weight();
  std::vector<float> weights;
  weights.reserve(rows.size());
  for (const internal::EvidenceRow& row : rows) {
    const double share = row.weight() / totals[IsAttack(row) ? 1 : 0];
    weights.push_back(static_cast<float>(share * (totals[0] + totals[1]) / 2));
  }
  return weights;
}

}  // namespace

XgboostModel::Handle XgboostModel::ToDMatrix(const Matrix& inputs) {
  const std::vector<float> values(inputs.values().begin(), inputs.values().end());
  DMatrixHandle matrix = nullptr;
  Succeed(XGDMatrixCreateFromMat_omp(values.data(), inputs.rows(), inputs.columns(),
                                     std::numeric_limits<float>::quiet_NaN(), &matrix, 1));
  return {matrix, XGDMatrixFree};
}

XgboostModel::XgboostModel(const Matrix& inputs, const Evidence& rows, int rounds)
    : booster_(nullptr, XGBoosterFree) {
  const Handle data = ToDMatrix(inputs);
  DMatrixHandle matrix = data.get();
  std::vector<float> labels(rows.size());
  std::ranges::transform(rows, labels.begin(), IsAttack);
  Succeed(XGDMatrixSetFloatInfo(matrix, "label", labels.data(), rows.size()));
  Succeed(XGDMatrixSetFloatInfo(matrix, "weight", BalancedWeights(rows).data(), rows.size()));

  BoosterHandle booster = nullptr;
  Succeed(XGBoosterCreate(&matrix, 1, &booster));
  booster_.reset(booster);
  for (const auto& [name, value] : kXgboostSettings)
    Succeed(XGBoosterSetParam(booster, name, value));
  for (int round = 0; round < rounds; ++round)
    Succeed(XGBoosterUpdateOneIter(booster, round, matrix));
}

internal::BoostedTrees XgboostModel::ToProto() const {
  bst_ulong size = 0;
  const char* text = nullptr;
  Succeed(XGBoosterSaveModelToBuffer(booster_.get(), R"({"format": "json"})", &size, &text));
  const Json saved = Json::parse(text, text + size);
  internal::BoostedTrees trees;
  for (const Json& nodes : saved["learner"]["gradient_booster"]["model"]["trees"]) {
    internal::Tree& tree = *trees.add_trees();
    for (const Json& input : nodes["split_indices"]) tree.add_inputs(input.get<uint32_t>());
    for (const Json& value : nodes["split_conditions"]) tree.add_values(value.get<float>());
    // XGBoost gives a leaf the child -1.
    for (const Json& child : nodes["left_children"]) tree.add_left(std::max(0, child.get<int>()));
    for (const Json& child : nodes["right_children"]) tree.add_right(std::max(0, child.get<int>()));
  }
  return trees;
}

std::vector<float> XgboostModel::Score(const Matrix& inputs) const {
  constexpr int kOutputMargin = 1;
  bst_ulong size = 0;
  const float* scores = nullptr;
  Succeed(XGBoosterPredict(booster_.get(), ToDMatrix(inputs).get(), kOutputMargin, 0, 0, &size,
                           &scores));
  return {scores, scores + size};
}

}  // namespace driftgate
