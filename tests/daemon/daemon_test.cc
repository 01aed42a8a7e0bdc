// The daemon in this process, with real threads and gRPC. These are the ThreadSanitizer tests.
#include "daemon/daemon.h"

#include <atomic>
#include <set>
#include <thread>

#include <grpcpp/grpcpp.h>

#include "driftgate/v1/flow_service.grpc.pb.h"
#include "driftgate/v1/label_service.grpc.pb.h"
#include "driftgate/v1/model_service.grpc.pb.h"
#include "tests/support/loop.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

using Labels = v1::LabelService::Stub;
using Models = v1::ModelService::Stub;

class DaemonTest : public testing::Test {
 protected:
  void SetUp() override {
    settings_.loop.controller = SmallOptions();
    settings_.loop.window.flows = kTestWindowFlows;
    settings_.daemon.state_dir = scratch_.Path("state");
    settings_.daemon.model = scratch_.Write("first.model", TrainOn(Regime::kOld)->bytes());
    Start();
  }

  void Start() {
    daemon_.reset();
    daemon_ = Daemon::Start(settings_).value();
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    channel_ = grpc::CreateCustomChannel(daemon_->address(), grpc::InsecureChannelCredentials(),
                                         arguments);
  }

  template <typename Stub, typename Request, typename Response>
  Response Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request = {}) {
    grpc::ClientContext context;
    Response response;
    Stub stub(channel_);
    const grpc::Status status = (stub.*method)(&context, request, &response);
    EXPECT_TRUE(status.ok()) << status.error_message();
    return response;
  }

  // Each flow's source id holds its label, for the analyst to read.
  static v1::ScoreFlowsRequest RequestOf(const FlowBatch& batch) {
    v1::ScoreFlowsRequest request;
    *request.mutable_schema() = TestSchema();
    for (size_t row = 0; row < batch.size(); ++row) {
      v1::Flow& flow = *request.add_flows();
      batch.ToProto(row, flow);
      flow.set_source_id(v1::Label_Name(flow.label()));
      flow.clear_label();
    }
    return request;
  }

  v1::ScoreFlowsResponse Score(const v1::ScoreFlowsRequest& request) {
    grpc::ClientContext context;
    const auto stream = v1::FlowService::Stub(channel_).ScoreFlows(&context);
    v1::ScoreFlowsResponse response;
    EXPECT_TRUE(stream->Write(request) && stream->Read(&response) && stream->WritesDone());
    EXPECT_TRUE(stream->Finish().ok());
    return response;
  }

  void AnswerRequests() {
    v1::SubmitLabelsRequest answers;
    const auto open = Call(&Labels::ListLabelRequests);
    for (const v1::LabelRequest& request : open.requests()) {
      v1::LabelSubmission& answer = *answers.add_labels();
      answer.set_flow_id(request.flow_id());
      answer.set_label(request.flow().source_id() == "LABEL_ATTACK" ? v1::LABEL_ATTACK
                                                                    : v1::LABEL_BENIGN);
    }
    Call(&Labels::SubmitLabels, answers);
  }

  // Blocks until the daemon tells of a proposal in this state.
  void AwaitProposal(v1::ProposalState state) {
    grpc::ClientContext context;
    v1::WatchEventsRequest request;
    request.set_after_sequence(0);
    const auto reader = Models(channel_).WatchEvents(&context, request);
    v1::Event event;
    while (event.proposal_state() != state) ASSERT_TRUE(reader->Read(&event));
    context.TryCancel();
    reader->Finish();
  }

  ModelPtr Load(int64_t version) {
    ModelPtr model;
    EXPECT_OK(daemon_->coordinator().Read([&](const Tables& tables, const Controller&) {
      model = tables.registry.LoadModel(version)->model;
      return absl::OkStatus();
    }));
    return model;
  }

  struct Scored {
    FlowBatch flows;
    v1::ScoreFlowsResponse response;
  };

  // Runs `meanwhile` while three clients score, then checks every verdict against the model it
  // names. Returns the versions that were named.
  std::set<int64_t> UnderLoad(const std::function<void()>& meanwhile) {
    std::atomic<bool> done = false;
    std::array<std::vector<Scored>, 3> results;
    std::vector<std::jthread> clients;
    clients.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      clients.emplace_back([&, i] {
        Random random(i, "load");
        for (bool last = false; !last;) {
          last = done;
          FlowBatch flows = MakeFlows(Regime::kNew, 25, random);
          v1::ScoreFlowsResponse response = Score(RequestOf(flows));
          results[i].push_back({std::move(flows), std::move(response)});
        }
      });
    }
    meanwhile();
    done = true;
    clients.clear();

    std::map<int64_t, ModelPtr> models;
    std::set<int64_t> versions;
    std::set<std::string> ids;
    size_t sent = 0;
    for (const std::vector<Scored>& client : results) {
      for (const auto& [flows, response] : client) {
        const int64_t version = response.verdicts(0).model_version();
        if (versions.insert(version).second) models[version] = Load(version);
        std::vector<double> expected;
        models[version]->Score(flows.features(), expected);
        sent += flows.size();
        for (int row = 0; row < response.verdicts_size(); ++row) {
          EXPECT_EQ(
              std::pair(response.verdicts(row).model_version(), response.verdicts(row).score()),
              std::pair(version, expected[row]));
          ids.insert(response.verdicts(row).flow_id());
        }
      }
    }
    EXPECT_EQ(ids.size(), sent);
    EXPECT_EQ(Call(&Models::GetStatus).flows(), sent);
    return versions;
  }

  Scratch scratch_;
  Settings settings_;
  std::unique_ptr<Daemon> daemon_;
  std::shared_ptr<grpc::Channel> channel_;
  Random random_{1, "flows"};
};

TEST_F(DaemonTest, ALongReadHoldsUpNeitherStatusNorWindowsNorActions) {
  EXPECT_OK(daemon_->coordinator().Read([&](const Tables& tables, const Controller& controller) {
    Score(RequestOf(MakeFlows(Regime::kOld, kTestWindowFlows, random_)));
    Call(&Models::Freeze);
    const v1::DaemonStatus status = Call(&Models::GetStatus);
    EXPECT_EQ(std::pair(status.windows(), status.frozen()), std::pair(int64_t{1}, true));
    EXPECT_EQ(tables.windows.LastNumber() + controller.state().windows(), 0);
    return absl::OkStatus();
  }));
}

TEST_F(DaemonTest, ALongWriteHoldsUpNoRead) {
  grpc::ClientContext context;
  const auto stream = v1::FlowService::Stub(channel_).ScoreFlows(&context);
  EXPECT_OK(daemon_->coordinator().Write([&](Tables&) {
    v1::ScoreFlowsResponse response;
    EXPECT_TRUE(stream->Write(RequestOf(MakeFlows(Regime::kOld, kTestWindowFlows, random_))));
    EXPECT_TRUE(stream->Read(&response));
    EXPECT_EQ(Call(&Models::GetStatus).incumbent().version(), 1);
    return absl::OkStatus();
  }));
  // A stream's end says that its flows are on disk, so that alone waits for the write.
  EXPECT_TRUE(stream->WritesDone() && stream->Finish().ok());
}

TEST_F(DaemonTest, TrainsProbesAndSwapsWhileScoringGoesOn) {
  const auto versions = UnderLoad([&] {
    AwaitProposal(v1::PROPOSAL_STATE_COLLECTING);
    AnswerRequests();
    AwaitProposal(v1::PROPOSAL_STATE_PROBING);
    AnswerRequests();
    AwaitProposal(v1::PROPOSAL_STATE_COMMITTED);
  });
  EXPECT_THAT(versions, ElementsAre(1, 2));
}

TEST_F(DaemonTest, EveryVerdictNamesTheModelThatMadeItThroughManySwaps) {
  Call(&Models::Freeze);
  ASSERT_OK(daemon_->coordinator().Act(Import{.model = TrainOn(Regime::kNew)}));
  const auto versions = UnderLoad([&] {
    v1::PromoteRequest promote;
    promote.set_version(2);
    for (int swap = 0; swap < 15; ++swap) {
      EXPECT_EQ(Call(&Models::Promote, promote).incumbent_version(), 2);
      EXPECT_EQ(Call(&Models::Rollback).incumbent_version(), 1);
    }
  });
  EXPECT_THAT(versions, ElementsAre(1, 2));
}

TEST_F(DaemonTest, ARetriedBatchCountsOnceEvenWhenItRacesItself) {
  v1::ScoreFlowsRequest request = RequestOf(MakeFlows(Regime::kOld, 10, random_));
  request.set_batch_id("1");
  std::string other;
  std::jthread retry([&] { other = Score(request).DebugString(); });
  const std::string first = Score(request).DebugString();
  retry.join();
  EXPECT_EQ(first, other);
  EXPECT_EQ(Call(&Models::GetStatus).flows(), 10);
  request.mutable_flows()->RemoveLast();
  Score(request);
  EXPECT_EQ(Call(&Models::GetStatus).flows(), 19);
}

TEST_F(DaemonTest, AStopKeepsTheOpenWindowAndFlowIdsStayUnique) {
  const v1::ScoreFlowsRequest request = RequestOf(MakeFlows(Regime::kOld, 10, random_));
  const std::string before = Score(request).verdicts(0).flow_id();
  Start();
  EXPECT_NE(Score(request).verdicts(0).flow_id(), before);
  EXPECT_EQ(Call(&Models::GetStatus).flows(), 20);
  EXPECT_EQ(Call(&Models::ListWindows).windows(0).flows(), 10);
}

TEST_F(DaemonTest, AQuietWindowClosesAtItsGreatestAge) {
  Score(RequestOf(MakeFlows(Regime::kOld, 10, random_)));
  daemon_->sensor().Tick(WallTime());
  EXPECT_EQ(Call(&Models::GetStatus).windows(), 0);
  daemon_->sensor().Tick(WallTime() + settings_.loop.window.max_age);
  EXPECT_EQ(Call(&Models::GetStatus).windows(), 1);
}

TEST_F(DaemonTest, StopsDuringTrainingWithAWatcherAttachedAndCarriesOnAfterwards) {
  Score(RequestOf(MakeFlows(Regime::kNew, 3 * kTestWindowFlows, random_)));
  grpc::ClientContext context;
  v1::WatchEventsRequest request;
  request.set_after_sequence(0);
  const auto watcher = Models(channel_).WatchEvents(&context, request);
  v1::Event event;
  ASSERT_TRUE(watcher->Read(&event));
  AnswerRequests();
  Start();
  while (watcher->Read(&event)) {
  }
  EXPECT_EQ(watcher->Finish().error_code(), grpc::UNAVAILABLE);
  AwaitProposal(v1::PROPOSAL_STATE_PROBING);
  EXPECT_EQ(Call(&Labels::GetProbe).requests_size(), 32);
}

TEST_F(DaemonTest, ASecondDaemonGetsNeitherTheStateNorTheSocket) {
  EXPECT_THAT(Daemon::Start(settings_), FailsWith("state: in use by process"));
  settings_.daemon.listen = daemon_->address();
  settings_.daemon.state_dir = scratch_.Path("other");
  EXPECT_THAT(Daemon::Start(settings_), FailsWith("api.sock: in use by process"));
  settings_.daemon.listen = "0.0.0.0:0";
  EXPECT_THAT(Daemon::Start(settings_), FailsWith("needs TLS"));
  EXPECT_EQ(Call(&Models::GetStatus).incumbent().version(), 1);
}

}  // namespace
}  // namespace driftgate
