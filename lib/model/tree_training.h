#pragma once

#include <memory>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/matrix.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

// Boosted trees of depth 6 as XGBoost trained them, on one thread, with the two classes weighing
// the same. Their score is the log of the odds of an attack. Several may train at once.
class XgboostModel {
 public:
  // `inputs[i]` are those of `rows[i]`, which hold both classes.
  XgboostModel(const Matrix& inputs, const Evidence& rows, int rounds);

  internal::BoostedTrees ToProto() const;
  // For comparing against; products score with TreeScorer.
  std::vector<float> Score(const Matrix& inputs) const;
  void* get() const { return booster_.get(); }

 private:
  using Handle = std::unique_ptr<void, int (*)(void*)>;

  static Handle ToDMatrix(const Matrix& inputs);

  Handle booster_;
};

}  // namespace driftgate
