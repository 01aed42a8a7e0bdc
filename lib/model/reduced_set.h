#pragma once

#include <vector>

#include "driftgate/internal/bundle.pb.h"

namespace driftgate {

// Other coefficients for an SVM's support vectors, many of them 0, that give nearly the same
// scores. Flows come in tight clusters, so half of a model's vectors can usually stand in for the
// rest.
struct ReducedSet {
  static ReducedSet Of(const internal::RbfSvm& svm);

  std::vector<double> coefficients;
  // No point's score moves by more.
  double error = 0;
};

}  // namespace driftgate
