#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/roles/coordinator.h"
#include "lib/learn/giving.h"
#include "lib/learn/learner_table.h"
#include "lib/sensor/sensor.h"

namespace driftgate {

// Gives the activity learner its store, its clock and a thread to train on. Its questions are label
// requests, and it reads answers from the table of labels, so a crash loses none. Thread-safe, but
// not for the coordinator's thread.
class LearnerKeeper {
 public:
  // Both references must outlive it.
  static absl::StatusOr<std::unique_ptr<LearnerKeeper>> Start(const Settings& settings,
                                                              Coordinator& coordinator,
                                                              Sensor& sensor);
  void Configure(const LoopOptions& options);

  // Takes the findings' samples.
  void Observe(internal::Findings& findings);

  // Takes new labels, runs `change`, and lets the learner move on. When this returns, all of that
  // is stored and in force. To be called about once a second, and after labels have been stored.
  using Change = std::function<absl::Status(ActivityLearner&, Time now)>;
  absl::Status Step(const Change& change = nullptr);

  std::optional<v1::Activity> ActivityOf(const v1::ScoredFlow& flow);
  // Nothing unless it was lately sampled, or has an answer.
  std::optional<v1::Activity> FindActivity(const std::string& id);
  // By flow id: this analyst's answers whose second opinions are left to others.
  std::map<std::string, v1::Label> LeftToOthers(const std::string& analyst,
                                                const LabelTable& labels);
  // Adds its activity, and why it is asked again.
  void Describe(v1::LabelRequest& request, const LabelTable& labels);
  // Adds the label of the answer that decides it.
  void Describe(v1::Activity& activity);
  v1::LearningStatus Describe();

 private:
  LearnerKeeper(const Settings& settings, Coordinator& coordinator, Sensor& sensor,
                const LearnerTable& stored);

  // What a step needs from the store.
  struct Inputs {
    std::vector<GivenLabel> labels;
    int64_t budget = 0;
    bool frozen = false;
  };

  // These need `step_mutex_`.
  absl::StatusOr<Inputs> ReadInputs(Time now);
  absl::Status Advance(const Inputs& inputs, const Change& change, Time now);
  absl::Status StoreChanges(Time now);
  void OpenRequest(const internal::Question& question, Tables& tables, Time now) const;

  Coordinator& coordinator_;
  Sensor& sensor_;
  const HomeNetworks home_;

  // Held for a whole step, and so while the store is waited for. It guards what follows.
  std::mutex step_mutex_;
  LoopOptions options_;
  int64_t last_label_;
  // What has yet to be stored, and whether there is anything.
  std::vector<ActivityLearner::Effects> effects_;
  std::map<int64_t, internal::AnswerRecord> answers_;
  bool changed_ = false;
  int64_t revision_ = 0;
  bool knowledge_changed_ = false;
  std::optional<ActivityTraining> training_;
  std::future<absl::StatusOr<internal::ActivityModel>> trained_;

  // Guards what follows.
  std::mutex mutex_;
  ActivityLearner learner_;
  std::shared_ptr<const Knowledge> knowledge_;
};

}  // namespace driftgate
