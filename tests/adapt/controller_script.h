// Steps a controller by hand, so that a test reads as a story.
#pragma once

#include <map>
#include <optional>

#include "lib/adapt/controller.h"
#include "tests/support/loop.h"
#include "tests/support/testing.h"

namespace driftgate {

class ControllerTest : public testing::Test {
 protected:
  void Start(const std::string& policy = "point") {
    options_.policy = policy;
    controller_ = Controller::Create(options_, {}).value();
    Step(Import{.model = TrainOn(Regime::kOld)});
  }

  // As after a crash: only what was saved is left.
  void Restart() {
    const internal::ControllerState state = controller_->state();
    job_.reset();
    asked_.reset();
    controller_ =
        Controller::Create(options_, {state, models_[IncumbentVersion()],
                                      models_[state.open_proposal().challenger_version()]})
            .value();
    Step(Started{});
  }

  absl::Status TryStep(Event event) {
    ASSIGN_OR_RETURN(const Commands commands, controller_->Step(std::move(event), now_));
    for (const Command& command : commands) {
      if (const auto* acquire = std::get_if<Acquire>(&command)) asked_ = *acquire;
      if (const auto* train = std::get_if<Train>(&command)) job_ = train->job;
      if (const auto* save = std::get_if<SaveProposal>(&command)) proposal_ = save->proposal;
      if (const auto* save = std::get_if<SaveModel>(&command))
        models_[save->model.version] = save->model.model;
      if (const auto* deploy = std::get_if<Deploy>(&command))
        deployed_ = deploy->deployment.incumbent.version;
      if (std::holds_alternative<Withdraw>(command)) asked_.reset();
      if (const auto* sample = std::get_if<SampleTraffic>(&command))
        traffic_requests_.push_back(*sample);
    }
    for (const Command& command : commands) {
      if (const auto* sample = std::get_if<SampleTraffic>(&command)) {
        Step(TrafficSampled{sample->proposal_id,
                            TrafficSample::Split(MakeEvidence(Regime::kNew, 1000, random_), 128)});
      }
    }
    return absl::OkStatus();
  }

  void Step(Event event) { ASSERT_OK(TryStep(std::move(event))); }

  void Windows(int count, Regime regime) {
    while (count-- > 0)
      Step(WindowClosed{WindowOf(MakeFlows(regime, kTestWindowFlows, random_), 1, false)});
  }

  void DriftUntilTrigger() {
    const int64_t before = proposal_.id();
    for (int i = 0; i < 20 && proposal_.id() == before; ++i) Windows(1, Regime::kNew);
    ASSERT_EQ(proposal_.state(), v1::PROPOSAL_STATE_COLLECTING);
  }

  // Answers all that is asked for with flows of one regime, keeping any earlier answers.
  void Answer(Regime regime = Regime::kNew, double attack_share = 0.5,
              std::optional<v1::Label> instead = {}) {
    ASSERT_TRUE(asked_);
    const Acquire request = *std::exchange(asked_, std::nullopt);
    Evidence& rows = answers_[request.key];
    for (internal::EvidenceRow& row :
         MakeEvidence(regime, request.count - rows.size(), random_, true, attack_share)) {
      row.set_label(instead.value_or(row.label()));
      rows.push_back(row);
    }
    Step(EvidenceArrived{request.key, request.count, request.count, rows});
  }

  void AnswerAll(Regime regime = Regime::kNew) {
    while (asked_) Answer(regime);
  }

  void FinishTraining() {
    ASSERT_TRUE(job_);
    const auto job = std::exchange(job_, nullptr);
    Step(TrainingEnded{job->proposal_id, TrainChallenger(*job)});
  }

  void FinishTraining(ModelPtr model) {
    Step(TrainingEnded{std::exchange(job_, nullptr)->proposal_id, Challenger{std::move(model)}});
  }

  // From drift to the moment that a better challenger is ready.
  void Propose() {
    DriftUntilTrigger();
    Answer();
    FinishTraining();
  }

  // The challenger is the incumbent's twin, so no probe can tell them apart.
  void ProposeTwin() {
    DriftUntilTrigger();
    Answer();
    FinishTraining(models_[IncumbentVersion()]);
  }

  void AdvancePast(Duration duration) {
    now_ += duration;
    Step(Tick{});
  }

  int64_t IncumbentVersion() const {
    EXPECT_EQ(deployed_, controller_->incumbent().version);
    return deployed_;
  }

  ControllerOptions options_ = SmallOptions();
  std::optional<Controller> controller_;
  Random random_{1, "script"};
  Time now_;
  // The last of each that the controller gave out.
  std::optional<Acquire> asked_;
  std::shared_ptr<const TrainingJob> job_;
  v1::Proposal proposal_;
  int64_t deployed_ = 0;
  std::vector<SampleTraffic> traffic_requests_;
  std::map<int64_t, ModelPtr> models_;
  std::map<EvidenceKey, Evidence> answers_;
};

}  // namespace driftgate
