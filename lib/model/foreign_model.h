// Turns a model that XGBoost or LIBSVM trained elsewhere into a member of a bundle. Its score stays
// the library's own: XGBoost's margin, or LIBSVM's decision value with attacks above 0.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/status.h"

namespace driftgate {

struct ForeignModel {
  // `xgboost` or `libsvm`.
  std::string library;
  internal::Member member;
};

struct ForeignInputs {
  // The model's columns in order, if its file does not name them. If empty: every number of the
  // schema. A text feature's columns are named FEATURE_VALUE, and hold 1 or 0.
  std::vector<std::string> columns;
  // The text of the file that `svm-scale -s` wrote, if any.
  std::string ranges;
};

// `file` is XGBoost's JSON or UBJSON, or LIBSVM's text.
absl::StatusOr<ForeignModel> ReadForeignModel(std::string_view file, const ForeignInputs& inputs,
                                              const v1::FeatureSchema& schema);

// For the two readers: which of a member's inputs each column is. Sets its vocabularies.
absl::StatusOr<std::vector<uint32_t>> InputsOfColumns(const std::vector<std::string>& columns,
                                                      const v1::FeatureSchema& schema,
                                                      internal::Preprocessing& preprocessing);
absl::StatusOr<internal::Member> ReadXgboostModel(std::string_view file,
                                                  const ForeignInputs& inputs,
                                                  const v1::FeatureSchema& schema);
absl::StatusOr<internal::Member> ReadLibsvmModel(std::string_view file, const ForeignInputs& inputs,
                                                 const v1::FeatureSchema& schema);

}  // namespace driftgate
