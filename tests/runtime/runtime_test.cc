#include "lib/runtime/runtime.h"

#include <sys/resource.h>

#include <csignal>
#include <set>

#include "lib/labels/answers.h"
#include "lib/runtime/analyst_evidence.h"
#include "lib/runtime/pruning.h"
#include "lib/store/sql.h"
#include "tests/support/loop.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

// While it lives no file can grow, as on a full disk.
class FullDisk {
 public:
  FullDisk() {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

class RuntimeTest : public testing::Test {
 protected:
  void Open() {
    runtime_.reset();
    store_.reset();
    store_ = Store::Open(scratch_.Path("state.db")).value();
    analyst_.emplace(labels_, 1);
    runtime_ = Runtime::Open(SmallOptions(), retention_, *store_, *analyst_).value();
    Dispatch(runtime_->controller().incumbent() ? Event(Started{})
                                                : Import{.model = TrainOn(Regime::kOld)});
  }

  void Dispatch(Event event) { Train(runtime_->Dispatch(std::move(event), now_).value()); }

  void Train(const Effects& effects) {
    for (const auto& job : effects.jobs)
      Dispatch(TrainingEnded{job->proposal_id, TrainChallenger(*job)});
  }

  void Windows(int count, Regime regime, bool with_labels = false) {
    for (; count > 0; --count) {
      FlowBatch flows = MakeFlows(regime, kTestWindowFlows, random_);
      const int64_t first = std::ssize(truth_) + 1;
      for (size_t row = 0; row < flows.size(); ++row) {
        flows.record(row) = {.src_ip = *IpAddress::Parse("10.0.0.1"),
                             .dest_ip = *IpAddress::Parse("10.0.0.2"),
                             .src_port = first + row,
                             .dest_port = 80,
                             .proto = kTcp,
                             .start = now_,
                             .source_id = fmt::format("row {}", first + row),
                             .label = flows.record(row).label};
        truth_[fmt::format("test-{}", first + row)] = flows.record(row).label;
      }
      Dispatch(WindowClosed{WindowOf(flows, first, with_labels)});
    }
  }

  template <typename Read>
  auto With(Read read) {
    decltype(read(std::declval<Tables&>())) result;
    EXPECT_OK(store_->Transact([&](Tables& tables) {
      result = read(tables);
      return absl::OkStatus();
    }));
    return result;
  }

  std::vector<OpenRequest> Pending() {
    return With([](Tables& t) { return t.requests.ListOpen(v1::PURPOSE_UNSPECIFIED, {}, 1000); });
  }

  int64_t Labelled() {
    return With([](Tables& t) { return t.labels.CountLabelled(); });
  }

  v1::LabelSubmission Truth(const std::string& flow_id) {
    v1::LabelSubmission label;
    label.set_flow_id(flow_id);
    label.set_label(truth_.contains(flow_id) ? truth_[flow_id] : v1::LABEL_BENIGN);
    return label;
  }

  std::vector<v1::LabelSubmission> Answers() {
    std::vector<v1::LabelSubmission> labels;
    for (const OpenRequest& open : Pending()) labels.push_back(Truth(open.request.flow_id()));
    return labels;
  }

  absl::StatusOr<v1::LabelReceipt> Submit(const std::vector<v1::LabelSubmission>& labels,
                                          bool allow_partial = false) {
    v1::LabelReceipt receipt;
    const auto store = [&](Tables& tables) -> absl::Status {
      ASSIGN_OR_RETURN(receipt, StoreLabels({labels, "analyst", allow_partial}, tables, now_));
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const Effects effects, runtime_->Relabel(store, now_));
    Train(effects);
    return receipt;
  }

  const v1::Proposal& proposal() const { return runtime_->controller().state().open_proposal(); }
  int64_t incumbent() const { return runtime_->controller().incumbent().version; }

  Scratch scratch_;
  LabelOptions labels_;
  RetentionOptions retention_;
  std::unique_ptr<Store> store_;
  std::optional<AnalystEvidence> analyst_;
  std::optional<Runtime> runtime_;
  Random random_{1, "flows"};
  Time now_ = Time(std::chrono::days(1000));
  std::map<std::string, v1::Label> truth_;
};

TEST_F(RuntimeTest, AProbeHoldsNoFlowThatWasTrainedOnAndShowsNoLabel) {
  Open();
  Windows(3, Regime::kNew);
  const std::vector<v1::LabelSubmission> training = Answers();
  ASSERT_EQ(training.size(), 48);
  ASSERT_OK(Submit(training));
  std::set<std::string> asked;
  for (const auto& label : training) asked.insert(label.flow_id());
  for (const OpenRequest& open : Pending()) {
    EXPECT_EQ(open.request.purpose(), v1::PURPOSE_PROBE);
    EXPECT_FALSE(open.request.flow().has_label());
    asked.insert(open.request.flow_id());
  }
  EXPECT_EQ(asked.size(), 48 + 32);
}

TEST_F(RuntimeTest, TheGateConsumesAProbeInTheOrderDrawnAcrossRestarts) {
  Open();
  Windows(3, Regime::kNew);
  ASSERT_OK(Submit(Answers()));
  const std::vector<v1::LabelSubmission> probe = Answers();
  ASSERT_OK(Submit({probe.begin() + 1, probe.end()}));
  Open();
  EXPECT_EQ(proposal().probe_labels().answered(), 31);
  EXPECT_EQ(proposal().decision().benign() + proposal().decision().attack(), 0);
  ASSERT_OK(Submit({probe.front()}));
  Open();
  EXPECT_EQ(incumbent(), 2);
}

TEST_F(RuntimeTest, DrawsAreUniformOverFlowsNotOverWindows) {
  Open();
  Windows(2, Regime::kNew);
  // The third window's sample stands for eight times as many flows.
  internal::Window busy = *WindowOf(MakeFlows(Regime::kNew, 512, random_), 129, false);
  busy.set_flows(8 * 128);
  Dispatch(WindowClosed{std::make_shared<const internal::Window>(busy)});
  const auto from_busy = std::ranges::count_if(
      Pending(), [&](const OpenRequest& o) { return !truth_.contains(o.request.flow_id()); });
  EXPECT_NEAR(from_busy, 48 * 8 / 9.0, 6);
}

TEST_F(RuntimeTest, RequestsStayWithinTheDailyBudgetAndTheProposalOutlastsIt) {
  labels_.per_day = 10;
  Open();
  Windows(3, Regime::kNew);
  int days = 0;
  for (; incumbent() == 1 && days < 20; ++days) {
    const int64_t before = Labelled();
    while (!Pending().empty()) ASSERT_OK(Submit(Answers()));
    EXPECT_EQ(Labelled() - before, 10);
    now_ += std::chrono::days(1);
    Dispatch(Tick{});
  }
  EXPECT_EQ(days, (48 + 32) / 10);
}

TEST_F(RuntimeTest, LabelsThatCameWithTheFlowsAnswerAfterTheirDelay) {
  labels_.input_delay_windows = 2;
  Open();
  Windows(4, Regime::kNew, /*with_labels=*/true);
  EXPECT_EQ(Labelled(), 0);
  Windows(1, Regime::kNew, true);
  EXPECT_EQ(proposal().state(), v1::PROPOSAL_STATE_PROBING);
  Windows(2, Regime::kNew, true);
  EXPECT_EQ(incumbent(), 2);
}

TEST_F(RuntimeTest, OneBadLabelStoresNoneUnlessPartialIsAllowed) {
  Open();
  Windows(1, Regime::kOld);
  const std::vector<v1::LabelSubmission> labels = {Truth("test-5"), Truth("test-500"),
                                                   Truth("'; DROP TABLE labels; --")};
  EXPECT_THAT(Submit(labels), FailsWith("labels[1]: unknown flow id 'test-500'"));
  EXPECT_EQ(Labelled(), 0);
  const v1::LabelReceipt receipt = Submit(labels, /*allow_partial=*/true).value();
  EXPECT_EQ(receipt.accepted(), 1);
  EXPECT_EQ(receipt.rejections_size(), 2);
  EXPECT_EQ(Labelled(), 1);
}

TEST_F(RuntimeTest, ALaterLabelSupersedesAndARetryIsHarmless) {
  Open();
  Windows(1, Regime::kOld);
  v1::LabelSubmission label = Truth("test-5");
  for (const v1::Label answer : {v1::LABEL_BENIGN, v1::LABEL_ATTACK, v1::LABEL_ATTACK}) {
    label.set_label(answer);
    ASSERT_OK(Submit({label}));
  }
  const Evidence latest = With([](Tables& t) { return t.labels.Latest(10); });
  ASSERT_EQ(latest.size(), 1);
  EXPECT_EQ(latest[0].label(), v1::LABEL_ATTACK);
  EXPECT_EQ(Query(SQLite::Database(scratch_.Path("state.db")), "SELECT count(*) FROM labels")
                .OneInteger(),
            2);
}

TEST_F(RuntimeTest, ASourceIdOrACommunityIdAndATimeStandsForAFlowId) {
  Open();
  Windows(3, Regime::kNew);
  const std::vector<OpenRequest> open = Pending();
  std::vector<v1::LabelSubmission> labels = {Truth(""), Truth("")};
  labels[0].set_source_id(open[0].request.flow().source_id());
  labels[1].set_community_id(open[1].request.flow().community_id());
  *labels[1].mutable_time() = ToProto(now_ + std::chrono::hours(1));
  EXPECT_THAT(Submit(labels),
              FailsWith("no flow that was asked about or is retained has community_id"));
  *labels[1].mutable_time() = ToProto(now_);
  ASSERT_OK(Submit(labels));
  EXPECT_EQ(Pending().front().request.flow_id(), open[2].request.flow_id());
}

TEST_F(RuntimeTest, ARequestedFlowOutlivesItsWindow) {
  retention_.max_age = std::chrono::days(1);
  Open();
  Windows(3, Regime::kNew);
  now_ += std::chrono::days(2);
  Windows(2, Regime::kNew);
  EXPECT_EQ(With([](Tables& t) { return t.windows.Retained(0, Time::min(), 100); }).size(), 2);
  ASSERT_OK(Submit(Answers()));
  EXPECT_EQ(proposal().state(), v1::PROPOSAL_STATE_PROBING);
}

TEST_F(RuntimeTest, WindowsAreBoundedByBytes) {
  retention_.max_megabytes = 1;
  Open();
  for (int64_t i = 0; i < 14; ++i)
    Dispatch(WindowClosed{WindowOf(MakeFlows(Regime::kOld, 4000, random_), 1 + 4000 * i, false)});
  SQLite::Database db(scratch_.Path("state.db"));
  EXPECT_THAT(Query(db, "SELECT sum(length(record)) FROM window_records").OneInteger(),
              testing::AllOf(testing::Le(1 << 20), testing::Gt(800'000)));
  EXPECT_EQ(Query(db, "SELECT count(*) FROM window_summaries").OneInteger(), 14);
}

TEST_F(RuntimeTest, AFailedWriteAcknowledgesNothingAndSwapsNothing) {
  Open();
  Windows(3, Regime::kNew);
  ASSERT_OK(Submit(Answers()));
  const std::vector<v1::LabelSubmission> probe = Answers();
  absl::Status status;
  {
    const FullDisk full;
    status = Submit(probe).status();
  }
  EXPECT_THAT(status, FailsWith("the state store failed"));
  EXPECT_EQ(incumbent(), 1);
  EXPECT_EQ(Pending().size(), probe.size());
  ASSERT_OK(Submit(probe));
  EXPECT_EQ(incumbent(), 2);
}

TEST_F(RuntimeTest, OldUnansweredRequestsGoWithTheirFlowsButLabelsStay) {
  Open();
  Windows(4, Regime::kNew);
  const std::vector<v1::LabelSubmission> answers = Answers();
  ASSERT_OK(Submit({answers[0]}));
  const auto kept_after = [&](Duration wait) {
    return With([&](Tables& t) {
      PruneThoroughly(retention_, runtime_->controller().state(), t, now_ + wait);
      return std::pair(t.labels.IsKept(answers[0].flow_id()),
                       t.labels.IsKept(answers[1].flow_id()));
    });
  };
  EXPECT_THAT(kept_after(std::chrono::days(15)), Pair(true, true));
  Dispatch(Reject{});
  EXPECT_THAT(kept_after(std::chrono::days(13)), Pair(true, true));
  EXPECT_THAT(kept_after(std::chrono::days(15)), Pair(true, false));
  EXPECT_EQ(Labelled(), 1);
}

TEST_F(RuntimeTest, AJumpOfTheClockPurgesNothingAndNeitherRefillsNorFreezesTheBudget) {
  labels_.per_day = 10;
  Open();
  Duration uptime{};
  const auto pass = [&](Duration really, Duration by_the_clock) {
    uptime += really;
    now_ += by_the_clock;
    store_->SetTime({now_, uptime, "boot"});
    Dispatch(Tick{});
    ASSERT_OK(runtime_->Prune(now_));
  };
  const auto retained = [&] {
    return With([](Tables& t) { return t.windows.Retained(0, Time::min(), 100).size(); });
  };
  pass({}, {});
  Windows(3, Regime::kNew);
  ASSERT_OK(Submit(Answers()));
  pass(std::chrono::hours(1), std::chrono::days(3));
  EXPECT_THAT(Pending(), IsEmpty());
  pass(std::chrono::hours(24), -std::chrono::days(400));
  EXPECT_EQ(Pending().size(), 10);
  pass({}, std::chrono::days(800));
  EXPECT_EQ(retained(), 3);
  EXPECT_EQ(proposal().id(), 1);
  EXPECT_EQ(FromProto(proposal().deadline()) - now_, std::chrono::hours(4 * 24 - 25));
  pass(std::chrono::days(14), -std::chrono::days(800));
  EXPECT_EQ(retained(), 1);
}

}  // namespace
}  // namespace driftgate
