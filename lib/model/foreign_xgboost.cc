// XGBoost's saved model is read here, not by the library: a newer release may have written it, and
// the library trusts its node numbers.

#include <cmath>

#include <absl/strings/numbers.h>

#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/flow/schema.h"
#include "lib/model/foreign_model.h"

namespace driftgate {
namespace {

// XGBoost writes a parameter as text, and from 3.1 on perhaps in brackets.
absl::StatusOr<float> ParameterOf(const Json& parameters, const char* name, const char* otherwise) {
  std::string text = parameters.value(name, otherwise);
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  if (float value = 0; absl::SimpleAtof(text, &value) && std::isfinite(value)) return value;
  return InvalidArgument("its {} is {}, not one number", name, Quote(text));
}

absl::StatusOr<float> BaseMargin(const Json& learner) {
  const auto objective = learner.at("objective").at("name").get<std::string>();
  const bool logistic = objective == "binary:logistic" || objective == "reg:logistic";
  const Json& parameters = learner.at("learner_model_param");
  if ((!logistic && objective != "binary:logitraw" && objective != "binary:hinge") ||
      parameters.value("num_target", "1") != "1") {
    return InvalidArgument(
        "its objective is {}; train with binary:logistic and one label, which is 1 for attacks",
        Quote(objective));
  }
  ASSIGN_OR_RETURN(const float base, ParameterOf(parameters, "base_score", "0.5"));
  return logistic ? -std::log(1.0F / base - 1.0F) : base;
}

// Pruning leaves nodes that nothing leads to, so the tree is numbered anew from its root.
absl::Status AddTree(const Json& saved, const std::vector<uint32_t>& inputs, internal::Tree& tree) {
  const Json& left = saved.at("left_children");
  const Json types = saved.value("split_type", Json::array());
  std::vector<size_t> order = {0};
  for (size_t at = 0; at < order.size(); ++at) {
    if (order.size() > left.size()) return InvalidArgument("a tree is garbled");
    const size_t node = order[at];
    tree.add_values(saved.at("split_conditions").at(node).get<float>());
    const bool is_leaf = left.at(node).get<int64_t>() < 0;
    const size_t column = is_leaf ? 0 : saved.at("split_indices").at(node).get<size_t>();
    if (column >= inputs.size()) return InvalidArgument("a tree reads a column that it lacks");
    tree.add_inputs(inputs[column]);
    tree.add_left(is_leaf ? 0 : order.size());
    tree.add_right(is_leaf ? 0 : order.size() + 1);
    if (is_leaf) continue;
    if (node < types.size() && types.at(node) != 0) {
      return InvalidArgument(
          "it has categorical splits; give each value a column of its own, as pandas.get_dummies "
          "does");
    }
    order.push_back(left.at(node).get<size_t>());
    order.push_back(saved.at("right_children").at(node).get<size_t>());
  }
  return absl::OkStatus();
}

// XGBClassifier predicts with the rounds up to its best, and a plain Booster with all.
absl::StatusOr<size_t> TreesInUse(const Json& learner, const Json& model) {
  const size_t all = model.at("trees").size();
  const Json attributes = learner.value("attributes", Json::object());
  if (!attributes.contains("scikit_learn") || !attributes.contains("best_iteration")) return all;
  ASSIGN_OR_RETURN(const float best, ParameterOf(attributes, "best_iteration", ""));
  ASSIGN_OR_RETURN(const float each,
                   ParameterOf(model.at("gbtree_model_param"), "num_parallel_tree", "1"));
  return static_cast<size_t>(std::clamp((best + 1) * each, 0.0F, static_cast<float>(all)));
}

absl::StatusOr<internal::Member> MemberOfLearner(const Json& learner, const ForeignInputs& given,
                                                 const v1::FeatureSchema& schema) {
  const Json& booster = learner.at("gradient_booster");
  if (const auto name = booster.at("name").get<std::string>(); name != "gbtree")
    return InvalidArgument("its booster is {}; train with gbtree", Quote(name));
  ASSIGN_OR_RETURN(const float margin, BaseMargin(learner));
  const std::vector<std::string> columns =
      given.columns.empty() ? learner.value("feature_names", std::vector<std::string>())
                            : given.columns;
  internal::Member member;
  ASSIGN_OR_RETURN(const std::vector<uint32_t> inputs,
                   InputsOfColumns(columns, schema, *member.mutable_preprocessing()));
  const auto wanted = learner.at("learner_model_param").at("num_feature").get<std::string>();
  if (wanted != std::to_string(inputs.size())) {
    return InvalidArgument(
        "it reads {} columns, but {} has {}; name the model's in order with --columns",
        Printable(wanted), columns.empty() ? DescribeSchema(schema) : "their list",
        Counted(std::ssize(inputs), columns.empty() ? "number" : "name"));
  }
  // XGBoost's sum begins with the base margin, and the order decides its last bit.
  internal::Tree& base = *member.mutable_trees()->add_trees();
  base.add_inputs(0);
  base.add_values(margin);
  base.add_left(0);
  base.add_right(0);
  const Json& model = booster.at("model");
  ASSIGN_OR_RETURN(const size_t count, TreesInUse(learner, model));
  for (size_t i = 0; i < count; ++i)
    RETURN_IF_ERROR(AddTree(model.at("trees").at(i), inputs, *member.mutable_trees()->add_trees()));
  return member;
}

}  // namespace

absl::StatusOr<internal::Member> ReadXgboostModel(std::string_view file,
                                                  const ForeignInputs& inputs,
                                                  const v1::FeatureSchema& schema) {
  if (!inputs.ranges.empty()) return InvalidArgument("--scale is for LIBSVM's models");
  try {
    // In UBJSON, the length of the first key follows the brace.
    const Json saved = file.starts_with("{L") ? Json::from_ubjson(file) : Json::parse(file);
    return MemberOfLearner(saved.at("learner"), inputs, schema);
  } catch (const std::exception& error) {
    return InvalidArgument("it is not a whole model as XGBoost's save_model writes it: {}",
                           Printable(std::string_view(error.what()).substr(0, 200)));
  }
}

}  // namespace driftgate
