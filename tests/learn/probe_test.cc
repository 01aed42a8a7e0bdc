#include "tests/learn/samples.h"

namespace driftgate {
namespace {

// Activities that only the challenger alerts on have the second feature, and the others the first.
// The attacks are a million times the size of the rest, so by flows the challenger wins by far.
struct Contest {
  Contest(int challenger_only, int challenger_attacks, int incumbent_only, int incumbent_attacks) {
    internal::Challenge challenge;
    *challenge.mutable_challenger() = ModelOfFeature(1, 2);
    probe.emplace(challenge, ActivityScorer(ModelOfFeature(0, 1)));
    ActivityPool pool;
    for (int i = 0; i < challenger_only + incumbent_only; ++i) {
      const bool of_challenger = i < challenger_only;
      const bool attack =
          of_challenger ? i < challenger_attacks : i - challenger_only < incumbent_attacks;
      const Doing doing{.number = i + 1,
                        .first = of_challenger ? 0.F : 1.F,
                        .second = of_challenger ? 1.F : 0.F,
                        .flows = attack && of_challenger ? 1'000'000 : 1 + i % 3};
      truth[doing.id()] = attack ? v1::LABEL_ATTACK : v1::LABEL_BENIGN;
      probe->Watch(pool.Add(doing.Sample(), false, kMonday), kMonday);
    }
  }

  double CertifiedShare(int cap, int draws) const {
    int certified = 0;
    for (int seed = 0; seed < draws; ++seed) {
      const LearnerSettings settings{
          .seed = static_cast<uint64_t>(seed), .probe_cap = cap, .false_findings_per_day = 10'000};
      ActivityProbe drawn = *probe;
      for (const internal::Question& question :
           drawn.Draw(settings, kMonday + std::chrono::hours(1))) {
        const std::string& id = question.sample().activity().id();
        drawn.Label(id, truth.at(id));
      }
      const v1::Decision decision = drawn.Decide(settings, /*is_over=*/false).value();
      certified += decision.ruling() == v1::RULING_COMMIT && decision.certified() ? 1 : 0;
    }
    return static_cast<double>(certified) / draws;
  }

  std::optional<ActivityProbe> probe;
  std::map<std::string, v1::Label> truth;
};

// A miss costs three false findings, so a side of which a quarter are attacks gains nothing.
TEST(ActivityProbeTest, FalseCertificatesStayWithinAlphaAtEveryCap) {
  for (const Contest& null : {Contest(80, 20, 0, 0), Contest(40, 20, 40, 20)}) {
    for (const int cap : {1, 4, 12, 40, 300}) {
      EXPECT_LE(null.CertifiedShare(cap, 200), LearnerSettings().alpha) << cap;
    }
  }
}

TEST(ActivityProbeTest, CertifiesAClearGainWithinItsCap) {
  EXPECT_GT(Contest(40, 38, 0, 0).CertifiedShare(LearnerSettings().probe_cap, 50), 0.8);
}

}  // namespace
}  // namespace driftgate
