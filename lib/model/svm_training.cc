#include "lib/model/svm_training.h"

#include <array>
#include <map>
#include <mutex>

namespace driftgate {
namespace {

// Without `rows`, each point counts once.
double ScaledGamma(const Matrix& points, const Evidence& rows = {}) {
  double entries = 0;
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < points.rows(); ++i) {
    const double weight = rows.empty() ? 1 : rows[i].weight();
    for (const double value : points[i]) {
      entries += weight;
      sum += weight * value;
      squares += weight * value * value;
    }
  }
  const double variance = squares / entries - (sum / entries) * (sum / entries);
  return variance > 0 ? 1 / (static_cast<double>(points.columns()) * variance) : 1;
}

}  // namespace

Rows<svm_node> LibsvmModel::ToNodes(const Matrix& points) {
  Rows<svm_node> nodes(points.rows(), points.columns() + 1);
  for (size_t i = 0; i < points.rows(); ++i) {
    for (size_t k = 0; k < points.columns(); ++k)
      nodes[i][k] = {static_cast<int>(k + 1), points[i][k]};
    nodes[i].back().index = -1;
  }
  return nodes;
}

LibsvmModel::LibsvmModel(const Matrix& points, const Evidence& rows, double cost)
    : nodes_(ToNodes(points)) {
  // Only with the labels -1 and +1 does LIBSVM's sign not depend on which class comes first.
  std::vector<svm_node*> x;
  std::vector<double> y;
  for (size_t i = 0; i < rows.size(); ++i) {
    x.insert(x.end(), rows[i].weight(), nodes_[i].data());
    y.insert(y.end(), rows[i].weight(), IsAttack(rows[i]) ? 1 : -1);
  }
  const auto total = static_cast<double>(y.size());
  const auto attacks = static_cast<double>(std::ranges::count(y, 1));
  Require(attacks > 0 && attacks < total, "both classes are present");
  std::array<int, 2> labels = {1, -1};
  std::array<double, 2> weights = {total / (2 * attacks), total / (2 * (total - attacks))};

  Train(std::move(x), std::move(y),
        {.svm_type = C_SVC,
         .gamma = ScaledGamma(points, rows),
         .C = cost,
         .nr_weight = 2,
         .weight_label = labels.data(),
         .weight = weights.data()});
}

LibsvmModel::LibsvmModel(const Matrix& points, double outliers) : nodes_(ToNodes(points)) {
  std::vector<svm_node*> x(points.rows());
  for (size_t i = 0; i < x.size(); ++i) x[i] = nodes_[i].data();
  Train(std::move(x), std::vector<double>(points.rows(), 1),
        {.svm_type = ONE_CLASS, .gamma = ScaledGamma(points), .nu = outliers});
}

void LibsvmModel::Train(std::vector<svm_node*> x, std::vector<double> y, svm_parameter parameter) {
  static std::once_flag silenced;
  std::call_once(silenced, [] { svm_set_print_string_function([](const char*) {}); });
  parameter.kernel_type = RBF;
  parameter.cache_size = 64;
  parameter.eps = 1e-3;
  parameter.shrinking = 1;
  const svm_problem problem{.l = static_cast<int>(y.size()), .y = y.data(), .x = x.data()};
  model_.reset(svm_train(&problem, &parameter));
}

internal::RbfSvm LibsvmModel::ToProto(bool merge_copies) const {
  internal::RbfSvm svm;
  svm.set_gamma(model_->param.gamma);
  svm.set_rho(model_->rho[0]);
  svm.mutable_support_vectors()->set_columns(nodes_.columns() - 1);
  std::map<std::vector<double>, int> positions;
  for (int i = 0; i < model_->l; ++i) {
    std::vector<double> vector;
    for (const svm_node* node = model_->SV[i]; node->index > 0; ++node)
      vector.push_back(node->value);
    if (!merge_copies) positions.clear();
    const auto [position, is_new] = positions.emplace(vector, svm.coefficients_size());
    if (is_new) {
      svm.mutable_support_vectors()->mutable_values()->Add(vector.begin(), vector.end());
      svm.add_coefficients(0);
    }
    (*svm.mutable_coefficients())[position->second] += model_->sv_coef[0][i];
  }
  return svm;
}

}  // namespace driftgate
