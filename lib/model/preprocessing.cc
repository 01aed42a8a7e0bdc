#include "lib/model/preprocessing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "lib/model/pca.h"

namespace driftgate {
namespace {

constexpr size_t kMaxVocabulary = 32;
constexpr uint32_t kMaxComponents = 64;

// The commonest categories. One seen in a single row would only memorise that row.
internal::Vocabulary FitVocabulary(const Evidence& rows, int column) {
  std::map<uint64_t, int64_t> counts;
  for (const internal::EvidenceRow& row : rows) ++counts[row.categories(column)];
  std::vector<std::pair<int64_t, uint64_t>> ranked;
  for (const auto& [hash, count] : counts) {
    if (count > 1) ranked.emplace_back(-count, hash);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kMaxVocabulary));
  internal::Vocabulary vocabulary;
  for (const auto& entry : ranked) vocabulary.add_hashes(entry.second);
  std::ranges::sort(*vocabulary.mutable_hashes());
  return vocabulary;
}

double InputOf(double number, bool signed_log) {
  return signed_log ? SignedLog(CleanNumber(number)) : CleanNumber(number);
}

void Standardise(Matrix& inputs, const std::vector<double>& weights,
                 internal::Preprocessing& fitted) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (size_t column = 0; column < inputs.columns(); ++column) {
    // Summing differences from the first value keeps a constant column's variance exactly 0.
    const double first = inputs[0][column];
    double sum = 0;
    for (size_t i = 0; i < inputs.rows(); ++i) sum += weights[i] * (inputs[i][column] - first);
    const double mean = first + sum / total;
    double squares = 0;
    for (size_t i = 0; i < inputs.rows(); ++i) {
      squares += weights[i] * (inputs[i][column] - mean) * (inputs[i][column] - mean);
    }
    const double scale = squares / total > 1e-60 ? std::sqrt(squares / total) : 1;
    for (size_t i = 0; i < inputs.rows(); ++i)
      inputs[i][column] = (inputs[i][column] - mean) / scale;
    fitted.add_mean(mean);
    fitted.add_scale(scale);
  }
}

}  // namespace

int CountInputs(const internal::Preprocessing& preprocessing, int numbers) {
  for (const internal::Vocabulary& known : preprocessing.vocabularies())
    numbers += known.hashes_size();
  return numbers;
}

Matrix EncodeInputs(const Evidence& rows, const internal::Preprocessing& preprocessing) {
  Matrix inputs(rows.size(), CountInputs(preprocessing, rows.front().numbers_size()));
  for (size_t i = 0; i < rows.size(); ++i) {
    auto out = inputs[i].begin();
    for (const double number : rows[i].numbers())
      *out++ = InputOf(number, preprocessing.signed_log());
    for (int column = 0; column < rows[i].categories_size(); ++column) {
      for (const uint64_t hash : preprocessing.vocabularies(column).hashes()) {
        *out++ = hash == rows[i].categories(column) ? 1 : 0;
      }
    }
  }
  return inputs;
}

internal::Preprocessing FitVocabularies(const Evidence& rows) {
  internal::Preprocessing fitted;
  for (int column = 0; column < rows.front().categories_size(); ++column) {
    *fitted.add_vocabularies() = FitVocabulary(rows, column);
  }
  return fitted;
}

internal::Preprocessing FitPreprocessing(const Evidence& rows, size_t components,
                                         NumberScale scale) {
  internal::Preprocessing fitted = FitVocabularies(rows);
  fitted.set_signed_log(scale == NumberScale::kSignedLog);
  std::vector<double> weights;
  weights.reserve(rows.size());
  for (const internal::EvidenceRow& row : rows) weights.push_back(row.weight());
  Matrix inputs = EncodeInputs(rows, fitted);
  Standardise(inputs, weights, fitted);
  const PrincipalComponents pca = FitPca(inputs, weights, components);
  fitted.mutable_components()->set_columns(pca.components.columns());
  fitted.mutable_components()->mutable_values()->Add(pca.components.values().begin(),
                                                     pca.components.values().end());
  fitted.mutable_explained_variance()->Add(pca.variance.begin(), pca.variance.end());
  return fitted;
}

absl::Status ValidatePreprocessing(const internal::Preprocessing& preprocessing,
                                   const v1::FeatureSchema& schema) {
  const int inputs = CountInputs(preprocessing, schema.numbers_size());
  const internal::DoubleMatrix& components = preprocessing.components();
  const auto within = [](const auto& values, double low, double high) {
    return std::ranges::all_of(values, [=](double value) { return value >= low && value <= high; });
  };
  if (preprocessing.vocabularies_size() != schema.texts_size() ||
      preprocessing.mean_size() != inputs || preprocessing.scale_size() != inputs ||
      components.columns() == 0 || components.columns() > kMaxComponents ||
      components.values_size() != int64_t{inputs} * components.columns()) {
    return DataLoss("its preprocessing does not fit its features");
  }
  // Within these bounds no projection overflows.
  if (!within(preprocessing.mean(), -1e31, 1e31) || !within(preprocessing.scale(), 1e-31, 1e31) ||
      !within(components.values(), -2, 2)) {
    return DataLoss("its preprocessing holds values out of range");
  }
  return absl::OkStatus();
}

Projection::Projection(const internal::Preprocessing& preprocessing)
    : dimensions_(preprocessing.components().columns()),
      signed_log_(preprocessing.signed_log()),
      mean_(preprocessing.mean().begin(), preprocessing.mean().end()),
      weights_(mean_.size(), (dimensions_ + kBlock - 1) / kBlock * kBlock),
      offset_(weights_.columns()) {
  for (const internal::Vocabulary& known : preprocessing.vocabularies()) {
    vocabularies_.emplace_back(known.hashes().begin(), known.hashes().end());
  }
  const size_t numbers = mean_.size() - CountInputs(preprocessing, 0);
  auto component = preprocessing.components().values().begin();
  for (size_t input = 0; input < mean_.size(); ++input) {
    for (size_t k = 0; k < dimensions_; ++k) {
      weights_[input][k] = *component++ / preprocessing.scale(static_cast<int>(input));
      if (input >= numbers) offset_[k] -= mean_[input] * weights_[input][k];
    }
  }
}

void Projection::Apply(const FeatureRows& rows, size_t first, size_t count,
                       Matrix& projected) const {
  projected.Reshape(count, dimensions_);
  std::array<double, kMaxFeatures> centred;
  for (size_t row = 0; row < count; ++row) {
    const std::span<const double> numbers = rows.numbers[first + row];
    const std::span<const uint64_t> categories = rows.categories[first + row];
    for (size_t input = 0; input < numbers.size(); ++input)
      centred[input] = InputOf(numbers[input], signed_log_) - mean_[input];
    for (size_t block = 0; block < dimensions_; block += kBlock) {
      std::array<double, kBlock> sums;
      std::copy_n(&offset_[block], kBlock, sums.begin());
      const auto add = [&](size_t input, double value) {
        const double* weights = &weights_[input][block];
#pragma GCC unroll 8
        for (size_t k = 0; k < kBlock; ++k) sums[k] += value * weights[k];
      };
      size_t input = 0;
      for (; input < numbers.size(); ++input) add(input, centred[input]);
      for (size_t column = 0; column < categories.size(); ++column) {
        const std::vector<uint64_t>& known = vocabularies_[column];
        const auto found = std::ranges::find(known, categories[column]);
        if (found != known.end()) add(input + (found - known.begin()), 1);
        input += known.size();
      }
      std::copy_n(sums.begin(), std::min(kBlock, dimensions_ - block), &projected[row][block]);
    }
  }
}

Matrix Projection::Apply(const FeatureRows& rows) const {
  Matrix projected;
  Apply(rows, 0, rows.size(), projected);
  return projected;
}

}  // namespace driftgate
