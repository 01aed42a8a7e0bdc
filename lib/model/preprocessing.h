#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/matrix.h"
#include "lib/base/status.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

enum class NumberScale : uint8_t { kLinear, kSignedLog };

// All the preprocessing that trees need.
internal::Preprocessing FitVocabularies(const Evidence& rows);
// Fits the vocabularies, the scaler (population variance; a constant input gets scale 1) and the
// projection. Each row counts `weight` times.
internal::Preprocessing FitPreprocessing(const Evidence& rows, size_t components,
                                         NumberScale scale = NumberScale::kLinear);

// How many inputs a flow with so many numbers has.
int CountInputs(const internal::Preprocessing& preprocessing, int numbers);
// For flows that give none.
inline absl::Status NothingToLearnFrom() {
  return FailedPrecondition("there is nothing to learn from: no numbers, and no text that recurs");
}
// The rows' inputs, before they are standardised.
Matrix EncodeInputs(const Evidence& rows, const internal::Preprocessing& preprocessing);

// Checks preprocessing that was read from outside.
absl::Status ValidatePreprocessing(const internal::Preprocessing& preprocessing,
                                   const v1::FeatureSchema& schema);

// A number as every model takes it: 0 unless it is finite, and small enough to square.
inline double CleanNumber(double value) {
  constexpr double kLargest = 1e30;
  if (std::abs(value) <= kLargest) return value;
  return std::isfinite(value) ? std::copysign(kLargest, value) : 0;
}

inline double SignedLog(double value) {
  return value == 0 ? 0 : std::copysign(std::log1p(std::abs(value)), value);
}

// Applies a Preprocessing that has a projection. Thread-safe.
class Projection {
 public:
  explicit Projection(const internal::Preprocessing& preprocessing);

  size_t dimensions() const { return dimensions_; }

  // Projects rows `first` to `first + count`.
  void Apply(const FeatureRows& rows, size_t first, size_t count, Matrix& projected) const;
  Matrix Apply(const FeatureRows& rows) const;

 private:
  // Components are worked on this many at a time, which the compiler keeps in registers.
  static constexpr size_t kBlock = 8;

  size_t dimensions_;
  bool signed_log_;
  std::vector<std::vector<uint64_t>> vocabularies_;
  std::vector<double> mean_;
  // Component over scale for each input, padded to whole blocks.
  Matrix weights_;
  // What the text inputs give when all are 0.
  std::vector<double> offset_;
};

}  // namespace driftgate
