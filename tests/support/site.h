// A site that runs `auto`: a sensor, the runtime and an analyst who knows the truth, on a clock
// that the test moves.
#pragma once

#include "lib/labels/answers.h"
#include "lib/runtime/analyst_evidence.h"
#include "lib/runtime/runtime.h"
#include "lib/sensor/window_builder.h"
#include "tests/support/loop.h"
#include "tests/support/testing.h"

namespace driftgate {

class SiteTest : public testing::Test {
 protected:
  static constexpr int kSiteWindowFlows = 256;

  SiteTest() {
    options_.policy = "auto";
    options_.training.learner.name = "trees";
    options_.gate.shadow_flows = 1024;
  }

  // Without a model if `first` is null. On a store that has been used, this is a restart.
  void Start(const ModelPtr& first = TrainOn(Regime::kOld, 1, "trees")) {
    analyst_.emplace(labels_, 1);
    runtime_ = Runtime::Open(options_, {}, *store_, *analyst_).value();
    Dispatch(first ? Event(Import{.model = first}) : Started{});
  }

  void Dispatch(Event event) { Finish(runtime_->Dispatch(std::move(event), now_).value()); }

  absl::Status Relabel(const std::function<absl::Status(Tables&)>& change) {
    ASSIGN_OR_RETURN(const Effects effects, runtime_->Relabel(change, now_));
    Finish(effects);
    return absl::OkStatus();
  }

  void Finish(const Effects& effects) {
    for (const auto& job : effects.jobs)
      Dispatch(TrainingEnded{job->proposal_id, TrainChallenger(*job)});
  }

  // One window. Attacks come from 10.6.6.6.
  void Send(FlowBatch flows) {
    BatchScores scores;
    scores.Compute(controller().deployment(), flows.features());
    for (size_t row = 0; row < flows.size(); ++row) {
      const int64_t number = builder_.next_flow();
      const v1::Label label = truth_[fmt::format("site-{}", number)] = flows.record(row).label;
      flows.record(row) = {
          .src_ip = *IpAddress::Parse(label == v1::LABEL_ATTACK ? "10.6.6.6" : "10.0.0.1"),
          .dest_ip = *IpAddress::Parse("10.0.0.2"),
          .src_port = number % 60'000,
          .dest_port = 80,
          .proto = kTcp,
          .start = now_,
          .source_id = fmt::format("uid{}", number)};
      builder_.Add(flows, row, scores);
    }
    Dispatch(WindowClosed{std::make_shared<const internal::Window>(builder_.Flush().value())});
  }

  void Windows(int count, Regime regime, double attack_share, bool answered = true) {
    for (; count > 0; --count) {
      now_ += std::chrono::minutes(1);
      Send(MakeFlows(regime, kSiteWindowFlows, random_, attack_share));
      if (answered) AnswerAll();
    }
  }

  template <typename Read>
  auto With(Read read) {
    std::optional<decltype(read(std::declval<Tables&>()))> result;
    EXPECT_OK(store_->Transact([&](Tables& tables) {
      result = read(tables);
      return absl::OkStatus();
    }));
    return *std::move(result);
  }

  std::vector<OpenRequest> Pending() {
    return With([](Tables& t) { return t.requests.ListOpen(v1::PURPOSE_UNSPECIFIED, {}, 1000); });
  }

  absl::Status Submit(const std::vector<v1::LabelSubmission>& labels) {
    return Relabel(
        [&](Tables& tables) { return StoreLabels({labels, "analyst"}, tables, now_).status(); });
  }

  void Answer(const std::vector<OpenRequest>& open) {
    std::vector<v1::LabelSubmission> labels(open.size());
    for (size_t i = 0; i < open.size(); ++i) {
      labels[i].set_flow_id(open[i].request.flow_id());
      labels[i].set_label(truth_.at(labels[i].flow_id()));
    }
    EXPECT_OK(Submit(labels));
  }

  void AnswerAll() {
    while (!HasFailure() && !Pending().empty()) Answer(Pending());
  }

  double Recall(Regime regime) {
    return AccuracyOn(*controller().incumbent().model, MakeEvidence(regime, 500, random_, true, 1))
        .recall()
        .value();
  }

  v1::Proposal ProposalWithId(int64_t id) {
    return With([&](Tables& t) { return t.registry.Proposal(id).value(); });
  }

  const Controller& controller() const { return runtime_->controller(); }

  ControllerOptions options_ = SmallOptions();
  LabelOptions labels_;
  std::unique_ptr<Store> store_ = Store::OpenTemporary().value();
  std::optional<AnalystEvidence> analyst_;
  std::optional<Runtime> runtime_;
  WindowBuilder builder_{
      {.flows = 100'000, .max_age = std::chrono::days(100)}, TestSchema(), "site", 1};
  Random random_{1, "site"};
  Time now_ = Time(std::chrono::days(1000));
  std::map<std::string, v1::Label> truth_;
};

}  // namespace driftgate
