#include "lib/study/study.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "lib/adapt/audit.h"

namespace driftgate {
namespace {

// Arms of one seed that trigger in the same window train on the same rows, and need do so only
// once.
class MemberCache {
 public:
  absl::StatusOr<internal::Member> Train(const Evidence& rows, const LearnerOptions& options,
                                         uint64_t seed, const internal::Preprocessing* frozen) {
    uint64_t key =
        DeriveSeed(seed, options.name, (options.calibrate ? 2 : 0) + (frozen != nullptr ? 1 : 0));
    for (const internal::EvidenceRow& row : rows) {
      key = DeriveSeed(key ^ VectorHash(row), IsAttack(row) ? "attack" : "benign", row.weight());
    }
    if (!members_.contains(key)) members_.emplace(key, TrainMember(rows, options, seed, frozen));
    return members_.at(key);
  }

 private:
  std::map<uint64_t, absl::StatusOr<internal::Member>> members_;
};

absl::StatusOr<std::vector<Arm>> ListArms(const StudyOptions& options,
                                          const ControllerOptions& controller) {
  const std::vector<int> configured = {controller.gate.probe_size};
  const std::vector<int>& probe_sizes =
      options.probe_sizes.empty() ? configured : options.probe_sizes;
  std::vector<Arm> arms = {{"never", controller.training.per_class, "own", 0}};
  for (const std::string& name : options.policies) {
    ASSIGN_OR_RETURN(const Policy* policy, FindPolicy(name));
    if (!policy->trigger.automatic) continue;
    const EvidenceKind needed = policy->gate.needs.kind;
    const bool probes = needed != EvidenceKind::kNone && needed != EvidenceKind::kWindow;
    for (const int size : options.sizes) {
      for (const std::string& preprocessing : options.preprocessing) {
        for (const int probe_size : probe_sizes) {
          // One that chooses its labels is topped up to the first model's size.
          const Arm arm{std::string(policy->name),
                        policy->training.chooses_labels ? controller.training.per_class : size,
                        preprocessing, probes ? probe_size : 0};
          if (std::ranges::find(arms, arm) == arms.end()) arms.push_back(arm);
        }
      }
    }
  }
  return arms;
}

absl::StatusOr<ModelPtr> TrainStudyModel(const Timeline& timeline, const ControllerOptions& options,
                                         bool calibrate) {
  LearnerOptions learner = options.training.learner;
  learner.calibrate = calibrate;
  return TrainFirstModel(
      timeline.roles.pools().schema,
      {.training = timeline.Draw(Role::kTraining, "training", 0)
                       .Take(2 * static_cast<size_t>(options.training.per_class)),
       .validation =
           timeline.Draw(Role::kProbe, "validation", 0).Take(options.training.validation_labels),
       .traffic = timeline.Traffic(0, options.monitor)},
      learner, timeline.seed);
}

absl::StatusOr<SeedResult> RunSeed(const Pools& pools, const std::vector<Arm>& arms,
                                   const StudyOptions& options, const ControllerOptions& controller,
                                   uint64_t seed) {
  ASSIGN_OR_RETURN(const Roles roles, Roles::Assign(pools, options.exact_roles, seed));
  const Timeline timeline{roles, options.stream, seed};
  const bool calibrate = std::ranges::any_of(
      arms, [](const Arm& arm) { return NeedsCalibration(**FindPolicy(arm.policy)); });
  ASSIGN_OR_RETURN(const ModelPtr first, TrainStudyModel(timeline, controller, calibrate));
  MemberCache cache;
  SeedResult result{.seed = seed, .overlap = roles.Audit()};
  for (const Arm& arm : arms) {
    ASSIGN_OR_RETURN(
        result.runs.emplace_back(),
        RunArm(arm, controller, timeline, first, std::bind_front(&MemberCache::Train, &cache)));
  }
  return result;
}

}  // namespace

void UsePaperProtocol(ControllerOptions& options) {
  options.training.learner.name = "svm";
  options.training.top_up = false;
  options.training.validation_labels = 512;
  options.monitor.calibration_windows = 30;
}

absl::StatusOr<StudyResult> RunStudy(const Pools& pools, const StudyOptions& options,
                                     ControllerOptions controller,
                                     const std::function<void(int)>& on_seed) {
  controller.monitor.sample_flows =
      std::min(controller.monitor.sample_flows, options.stream.window_flows);
  StudyResult result;
  ASSIGN_OR_RETURN(result.arms, ListArms(options, controller));
  std::vector<absl::StatusOr<SeedResult>> seeds(options.seeds);
  std::mutex progress_mutex;
  int done = 0;
  boost::asio::thread_pool workers(options.jobs);
  for (size_t i = 0; i < seeds.size(); ++i) {
    boost::asio::post(workers, [&, i] {
      seeds[i] = RunSeed(pools, result.arms, options, controller, controller.seed + i);
      const std::lock_guard lock(progress_mutex);
      if (on_seed) on_seed(++done);
    });
  }
  workers.join();
  for (absl::StatusOr<SeedResult>& seed : seeds) {
    ASSIGN_OR_RETURN(result.seeds.emplace_back(), std::move(seed));
  }
  return result;
}

}  // namespace driftgate
