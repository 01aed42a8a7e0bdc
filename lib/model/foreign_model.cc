#include "lib/model/foreign_model.h"

#include <numeric>
#include <optional>

#include "lib/base/text.h"
#include "lib/flow/batch.h"

namespace driftgate {
namespace {

// A number, or else one category of a text feature.
struct ColumnMeaning {
  int feature = 0;
  std::optional<uint64_t> category;
};

std::optional<ColumnMeaning> MeaningOf(const std::string& column, const v1::FeatureSchema& schema) {
  for (int i = 0; i < schema.numbers_size(); ++i) {
    if (FoldName(schema.numbers(i)) == FoldName(column)) return ColumnMeaning{i};
  }
  std::optional<ColumnMeaning> meaning;
  size_t longest = 0;
  for (int i = 0; i < schema.texts_size(); ++i) {
    const std::string prefix = schema.texts(i) + "_";
    if (!column.starts_with(prefix) || prefix.size() <= longest) continue;
    longest = prefix.size();
    meaning = {i, CategoryOf(std::string_view(column).substr(longest))};
  }
  return meaning;
}

}  // namespace

absl::StatusOr<std::vector<uint32_t>> InputsOfColumns(const std::vector<std::string>& columns,
                                                      const v1::FeatureSchema& schema,
                                                      internal::Preprocessing& preprocessing) {
  for (int i = 0; i < schema.texts_size(); ++i) preprocessing.add_vocabularies();
  std::vector<uint32_t> inputs(columns.empty() ? schema.numbers_size() : 0);
  std::iota(inputs.begin(), inputs.end(), 0);
  std::vector<ColumnMeaning> meanings;
  std::vector<std::string> unknown;
  for (const std::string& column : columns) {
    const std::optional<ColumnMeaning> meaning = MeaningOf(column, schema);
    meaning ? meanings.push_back(*meaning) : unknown.push_back(column);
    if (!meaning || !meaning->category) continue;
    auto& hashes = *preprocessing.mutable_vocabularies(meaning->feature)->mutable_hashes();
    if (std::ranges::count(hashes, *meaning->category) == 0) hashes.Add(*meaning->category);
    std::sort(hashes.begin(), hashes.end());
  }
  if (!unknown.empty()) {
    return InvalidArgument(
        "it reads {}, which is not among the features, {}; train on feature columns alone, with a "
        "column FEATURE_VALUE for each value of a text",
        QuoteSome(unknown), DescribeSchema(schema));
  }
  for (const auto& [feature, category] : meanings) {
    int64_t input = feature;
    if (category) {
      const auto& hashes = preprocessing.vocabularies(feature).hashes();
      input = schema.numbers_size() + (std::ranges::find(hashes, *category) - hashes.begin());
      for (int i = 0; i < feature; ++i) input += preprocessing.vocabularies(i).hashes_size();
    }
    inputs.push_back(static_cast<uint32_t>(input));
  }
  return inputs;
}

absl::StatusOr<ForeignModel> ReadForeignModel(std::string_view file, const ForeignInputs& inputs,
                                              const v1::FeatureSchema& schema) {
  if (file.starts_with("\xef\xbb\xbf")) file.remove_prefix(3);
  ForeignModel model;
  if (Trim(file).starts_with("svm_type")) {
    model.library = "libsvm";
    ASSIGN_OR_RETURN(model.member, ReadLibsvmModel(file, inputs, schema));
  } else if (Trim(file).starts_with('{')) {
    model.library = "xgboost";
    ASSIGN_OR_RETURN(model.member, ReadXgboostModel(file, inputs, schema));
  } else {
    return InvalidArgument(
        "it is no model that driftgate reads; save XGBoost's with save_model(\"model.json\"), not "
        "as a pickle, a dump or in the old binary form, and LIBSVM's as svm-train does");
  }
  model.member.set_weight(1);
  return model;
}

}  // namespace driftgate
