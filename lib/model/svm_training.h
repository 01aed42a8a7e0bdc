#pragma once

#include <memory>
#include <vector>

#include <libsvm/svm.h>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/matrix.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

// A C-SVC with an RBF kernel as LIBSVM trained it: class weights n / (2 n_class), and
// gamma = 1 / (dimensions * the variance of all entries). Several may train at once.
class LibsvmModel {
 public:
  // `points[i]` is the projection of `rows[i]`, which hold both classes. LIBSVM has no row weights,
  // so a row is repeated `weight` times.
  LibsvmModel(const Matrix& points, const Evidence& rows, double cost);

  // A one-class SVM instead, whose decision value is negative for about a share `outliers` of them.
  LibsvmModel(const Matrix& points, double outliers);

  // Merging the copies of a support vector leaves the function as it is, and makes it cheaper.
  internal::RbfSvm ToProto(bool merge_copies = true) const;

  // For comparing against; products score with SvmScorer.
  const svm_model* get() const { return model_.get(); }
  static Rows<svm_node> ToNodes(const Matrix& points);

 private:
  struct Destroy {
    void operator()(svm_model* model) const { svm_free_and_destroy_model(&model); }
  };

  void Train(std::vector<svm_node*> x, std::vector<double> y, svm_parameter parameter);

  // The model points into these.
  Rows<svm_node> nodes_;
  std::unique_ptr<svm_model, Destroy> model_;
};

}  // namespace driftgate
