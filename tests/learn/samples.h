// Activities whose features are 0 but for the first two.
#pragma once

#include "lib/learn/learner.h"
#include "tests/support/testing.h"

namespace driftgate {

inline constexpr Time kMonday{std::chrono::seconds(1'767'571'200)};

struct Doing {
  int number;
  float first = 0;
  float second = 0;
  v1::Severity severity = v1::SEVERITY_UNSPECIFIED;
  int64_t flows = 10;
  int64_t bytes_up = 5000;

  std::string id() const { return fmt::format("{:016x}", number); }

  internal::ActivitySample Sample() const {
    internal::ActivitySample sample;
    v1::Activity& activity = *sample.mutable_activity();
    activity.set_id(id());
    activity.set_host(fmt::format("10.0.{}.{}", number / 256, number % 256));
    activity.set_peer(fmt::format("198.18.{}.{}", number / 256, number % 256));
    activity.set_direction("outbound");
    activity.set_flows(flows);
    activity.set_bytes_up(bytes_up);
    sample.mutable_features()->Resize(kActivityFeatures, 0);
    sample.set_features(0, first);
    sample.set_features(1, second);
    sample.set_severity(severity);
    sample.mutable_example()->mutable_verdict()->set_flow_id("r-" + std::to_string(number));
    return sample;
  }

  v1::Answer Called(v1::Label label, const std::string& author = "ana") const {
    v1::Answer answer;
    *answer.mutable_activity() = Sample().activity();
    answer.set_flow_id(Sample().example().verdict().flow_id());
    answer.set_label(label);
    answer.set_scope(v1::SCOPE_ACTIVITY);
    answer.set_author(author);
    return answer;
  }
};

// A model that alerts on what has this feature.
inline internal::ActivityModel ModelOfFeature(int feature, int64_t version) {
  ActivityTraining training{.version = version};
  for (int i = 0; i < 64; ++i) {
    const Doing doing{i, static_cast<float>(i & 1), static_cast<float>(i >> 1 & 1)};
    internal::EvidenceRow& row = training.rows.emplace_back();
    const internal::ActivitySample sample = doing.Sample();
    row.mutable_numbers()->Add(sample.features().begin(), sample.features().end());
    row.set_label((i >> feature & 1) != 0 ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
    row.set_weight(64);
  }
  return training.Run().value();
}

}  // namespace driftgate
