#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/model/model.h"
#include "tools/cli/cli.h"

namespace driftgate {

// The flags of `models import` that make a bundle of an XGBoost or LIBSVM model.
class ForeignImport {
 public:
  void Declare(CLI::App& command, Cli& cli);

  // A bundle is opened as it is. `daemons` are the features that the model must have, if known.
  absl::StatusOr<ModelPtr> Open(const std::string& path, const Cli& cli,
                                const std::optional<v1::FeatureSchema>& daemons) const;
  bool is_wanted() const { return !trained_on_.empty(); }
  // Where to write the bundle instead of proposing it. It may be empty.
  const std::string& out() const { return out_; }

 private:
  std::string trained_on_;
  std::string rules_path_;
  std::vector<std::string> columns_;
  std::string ranges_path_;
  double threshold_ = 0;
  std::string out_;
};

}  // namespace driftgate
