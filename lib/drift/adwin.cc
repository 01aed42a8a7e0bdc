// ADWIN2 (Bifet and Gavalda 2007), with River's defaults. It keeps the errors in buckets that
// double in size with age, and alarms when the error rates before and after some bucket boundary
// differ by more than a Bernstein bound allows.
#include <cmath>

#include "lib/drift/monitor.h"

namespace driftgate {
namespace {

constexpr double kDelta = 0.002;
constexpr int kCheckEvery = 32;
constexpr int kBucketsOfOneSize = 5;
constexpr double kSmallestSide = 5;

// Where a size has one bucket too many, its two oldest become one.
void MergeBuckets(google::protobuf::RepeatedPtrField<internal::ErrorBucket>& buckets) {
  for (int newest = buckets.size() - 1; newest >= kBucketsOfOneSize; newest -= kBucketsOfOneSize) {
    const int oldest = newest - kBucketsOfOneSize;
    if (buckets[oldest].seen() != buckets[newest].seen()) return;
    buckets[oldest].set_seen(2 * buckets[oldest].seen());
    buckets[oldest].set_errors(buckets[oldest].errors() + buckets[oldest + 1].errors());
    buckets.DeleteSubrange(oldest + 1, 1);
  }
}

}  // namespace

bool ObserveAdwin(bool wrong, internal::ErrorMonitorState& state) {
  state.set_seen(state.seen() + 1);
  state.set_errors(state.errors() + (wrong ? 1 : 0));
  internal::ErrorBucket& added = *state.add_buckets();
  added.set_seen(1);
  added.set_errors(wrong ? 1 : 0);
  MergeBuckets(*state.mutable_buckets());
  if (state.seen() % kCheckEvery != 0) return false;

  const auto n = static_cast<double>(state.seen());
  const auto errors = static_cast<double>(state.errors());
  const double variance = errors / n * (1 - errors / n);
  const double confidence = std::log(2 * std::log(n) / kDelta);
  double older = 0;
  double older_errors = 0;
  for (int i = 0; i + 1 < state.buckets_size(); ++i) {
    const internal::ErrorBucket& bucket = state.buckets(i);
    // River always counts the newest bucket of each size on the newer side, and so alarms later
    // than the published algorithm. The paper's results rest on River.
    if (bucket.seen() != state.buckets(i + 1).seen()) continue;
    older += static_cast<double>(bucket.seen());
    older_errors += static_cast<double>(bucket.errors());
    const double newer = n - older;
    if (older < kSmallestSide || newer < kSmallestSide) continue;
    const double spread = 1 / (older - kSmallestSide + 1) + 1 / (newer - kSmallestSide + 1);
    const double bound =
        std::sqrt(2 * spread * variance * confidence) + 2 * confidence * spread / 3;
    if (std::abs(older_errors / older - (errors - older_errors) / newer) > bound) return true;
  }
  return false;
}

}  // namespace driftgate
