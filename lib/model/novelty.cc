#include "lib/model/novelty.h"

#include <algorithm>
#include <cmath>

#include "lib/base/statistics.h"
#include "lib/model/model.h"
#include "lib/model/svm_training.h"

namespace driftgate {

absl::StatusOr<internal::Member> TrainNoveltyMember(const Evidence& flows, double alert_share) {
  constexpr size_t kFewestFlows = 64;
  constexpr size_t kComponents = 16;
  // Well above any alert share, so that the threshold lies where scores still vary.
  constexpr double kOutliers = 0.2;
  if (flows.size() < kFewestFlows) {
    return FailedPrecondition("a novelty baseline needs {} flows, but has {}", kFewestFlows,
                              flows.size());
  }
  const auto middle = flows.begin() + std::ssize(flows) / 2;
  const Evidence fitted(flows.begin(), middle);
  const int numbers = flows.front().numbers_size();
  if (CountInputs(FitVocabularies(fitted), numbers) == 0) return NothingToLearnFrom();

  internal::Member member;
  member.set_weight(1);
  member.mutable_calibration()->set_slope(1);
  *member.mutable_preprocessing() = FitPreprocessing(fitted, kComponents, NumberScale::kSignedLog);
  internal::RbfSvm& svm = *member.mutable_svm() =
      LibsvmModel(Projection(member.preprocessing()).Apply(FeaturesOf(fitted)), kOutliers)
          .ToProto();

  // LIBSVM scores the usual high. Turned over and shifted, a usual flow scores about -4 and the
  // threshold is 0, as it is for a classifier.
  std::vector<double> usualness(flows.end() - middle);
  MemberScorer(member, numbers, 0).Score(FeaturesOf(Evidence(middle, flows.end())), usualness);
  std::ranges::sort(usualness);
  const double margin = 1e-4 * (std::abs(svm.rho()) + 1);
  const double edge = usualness[static_cast<size_t>(alert_share * std::ssize(usualness))] - margin;
  const double scale = -4 / (Quantile(usualness, 0.5) - edge);
  for (double& coefficient : *svm.mutable_coefficients()) coefficient *= scale;
  svm.set_rho((svm.rho() + edge) * scale);
  return member;
}

}  // namespace driftgate
