#include <unistd.h>

#include <csignal>
#include <deque>
#include <thread>

#include <absl/container/flat_hash_map.h>

#include "driftgate/v1/admin_service.grpc.pb.h"
#include "lib/base/text.h"
#include "lib/detect/detector.h"
#include "tools/cli/client.h"
#include "tools/cli/demo_first_day.h"
#include "tools/cli/first_model.h"
#include "tools/cli/sensors_table.h"
#include "tools/cli/trial_daemon.h"
#include "tools/synth/synth.h"

namespace driftgate {
namespace {

constexpr int64_t kDemoTrainingFlows = 6000;
constexpr size_t kDemoBatchFlows = 128;
// While the user plays the analyst, a window closes about every four seconds.
constexpr size_t kPacedBatchFlows = 16;
constexpr Duration kPacedBatchInterval = std::chrono::milliseconds(250);
// Enough windows to fill the queue of requests.
constexpr int64_t kUnpacedFlows = 1280;

constexpr int64_t kFlowsPerFurtherSensor = 3000;
// A fleet's halves do not wait for each other, so its traffic must leave them time.
constexpr Duration kFleetRoundInterval = std::chrono::milliseconds(100);

constexpr std::string_view kInvitation = R"(
Now you are the analyst. Synthetic traffic goes on, and the daemon is asking for labels:

  {}

The attackers are in 203.0.113.0/24 and 192.0.2.0/24. Ctrl-C ends the demo.
)";

volatile std::sig_atomic_t interrupted = 0;

// Deals batches to the daemons that score, in turn.
class Dealer {
 public:
  Dealer(const TrialDaemon& daemon, const v1::FeatureSchema& schema) {
    for (const std::string& socket : daemon.scoring_sockets())
      streams_.emplace_back(clients_.emplace_back(socket), schema);
  }

  absl::StatusOr<v1::ScoreFlowsResponse> Score(const FlowBatch& batch) {
    if (interrupted != 0) return absl::CancelledError("interrupted");
    return streams_[turn_++ % streams_.size()].Score(batch, 0, batch.size(), /*with_labels=*/false);
  }

  bool ends_round() const { return turn_ % streams_.size() == 0; }

  absl::Status Finish() {
    for (FlowStream& stream : streams_) RETURN_IF_ERROR(stream.Finish());
    return absl::OkStatus();
  }

 private:
  std::deque<Client> clients_;
  std::deque<FlowStream> streams_;
  size_t turn_ = 0;
};

// Returns the status once so many sensors report the incumbent.
absl::StatusOr<v1::DaemonStatus> AwaitSensors(const Client& coordinator, int sensors) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  for (; interrupted == 0; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
    ASSIGN_OR_RETURN(v1::DaemonStatus status, coordinator.Status());
    const auto follows = [&](const v1::SensorStatus& sensor) {
      return sensor.report().model_version() == status.incumbent().version();
    };
    if (std::ranges::count_if(status.fleet().sensors(), follows) == sensors) return status;
    if (std::chrono::steady_clock::now() > deadline) {
      return FailedPrecondition("not every sensor has the incumbent. {}\n{}",
                                status.fleet().problem(), SensorsTable(status.fleet()));
    }
  }
  return absl::CancelledError("interrupted");
}

// Streams the capture to the daemon, answers its requests as an analyst would, and tells the story.
class Show {
 public:
  Show(const TrialDaemon& daemon, const Client& client, const SynthResult& capture, ModelPtr first,
       std::FILE* narration)
      : client_(client),
        stream_(daemon, first->schema()),
        first_(std::move(first)),
        narration_(narration),
        acts_{{capture.start, "Familiar traffic",
               "browsing, DNS, mail and SSH, with scans, password guessing and data theft."},
              {capture.benign_change, "A benign change",
               "a file-sync client is rolled out. Its uploads look like the data theft."},
              {capture.new_attack, "A new attack",
               "credential stuffing, which looks like use of the intranet site."}} {}

  absl::Status Play(FlowInput& input) {
    RETURN_IF_ERROR(input.Read(
        progress_, [this](const FlowBatch& batch) { return Send(batch); }, INT64_MAX,
        kDemoBatchFlows));
    RETURN_IF_ERROR(stream_.Finish());
    if (!fleet_) return absl::OkStatus();
    ASSIGN_OR_RETURN(const v1::DaemonStatus status, AwaitSensors(client_, fleet_->sensors_size()));
    fleet_ = status.fleet();
    return Narrate();
  }

  void Report(const Cli& cli, Json document) const {
    Table table({"Balanced accuracy", "Never adapting", "driftgate"});
    for (const Act& act : acts_)
      table.Add({act.title, Percent(act.fixed.balanced()), Percent(act.adapting.balanced())});
    table.Add({"Overall", Percent(whole_.fixed.balanced()), Percent(whole_.adapting.balanced())});
    document.update({{"flows", truth_.size()}, {"commits", commits_}, {"labels", labels_}});
    AddAccuracy(whole_.adapting, document);
    AddAccuracy(whole_.fixed, document["never_adapt"]);
    if (fleet_) document["fleet"] = ToJson(*fleet_);
    cli.Print(document,
              (fleet_ ? SensorsTable(*fleet_) : "") +
                  fmt::format(
                      "\n{}\n{} scored, {} given, {}. The traffic was synthetic.\n"
                      "Next: `driftgate hunt FILE` looks for infected hosts in your own traffic.\n",
                      table.ToString(), Counted(std::ssize(truth_), "flow"),
                      Counted(labels_, "label"), Counted(commits_, "commit")));
  }

 private:
  struct Act {
    Time begins;
    const char* title;
    const char* story;
    Accuracy adapting;
    Accuracy fixed;
  };

  void Say(std::string_view who, const std::string& what) {
    progress_.Clear();
    fmt::print(narration_, "{}  {:<8} {}\n", FormatTime(clock_).substr(11, 5), who, what);
    std::fflush(narration_);
  }

  absl::Status Send(const FlowBatch& batch) {
    ASSIGN_OR_RETURN(const v1::ScoreFlowsResponse response, stream_.Score(batch));
    std::vector<double> scores;
    first_->Score(batch.features(), scores);
    for (size_t row = 0; row < batch.size(); ++row) {
      const FlowRecord& flow = batch.record(row);
      const v1::Verdict& verdict = response.verdicts(static_cast<int>(row));
      clock_ = std::max(clock_, flow.start.value_or(clock_));
      if (acts_begun_ < acts_.size() && clock_ >= acts_[acts_begun_].begins) {
        const Act& act = acts_[acts_begun_++];
        Say("network", fmt::format("{}: {}", act.title, act.story));
      }
      truth_[verdict.flow_id()] = flow.label;
      // The behaviours find the same whichever model serves.
      const bool by_behaviour = verdict.has_reason() && verdict.reason() != kModelKind;
      for (Act* tally : {&acts_[acts_begun_ - 1], &whole_}) {
        tally->adapting.Add(flow.label, verdict.alert());
        tally->fixed.Add(flow.label, by_behaviour || first_->Alerts(scores[row]));
      }
    }
    if (fleet_ && stream_.ends_round()) std::this_thread::sleep_for(kFleetRoundInterval);
    return Attend();
  }

  // Hours of traffic pass in seconds here, so the capture waits while a challenger trains or
  // canaries try a model. A real network does not, and scoring goes on.
  absl::Status Attend() {
    while (interrupted == 0) {
      ASSIGN_OR_RETURN(const v1::DaemonStatus status, client_.Status());
      if (status.has_fleet()) fleet_ = status.fleet();
      RETURN_IF_ERROR(Narrate());
      if (status.state() == v1::DAEMON_STATE_TRAINING || status.fleet().has_rollout()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      } else if (status.open_label_requests() == 0) {
        break;
      } else {
        RETURN_IF_ERROR(AnswerQueue());
      }
    }
    return absl::OkStatus();
  }

  absl::Status Narrate() {
    v1::WatchEventsRequest request;
    request.set_after_sequence(last_event_);
    request.set_stop_at_end(true);
    return client_.Watch(request, [this](const v1::Event& event) {
      last_event_ = event.sequence();
      commits_ += event.proposal_state() == v1::PROPOSAL_STATE_COMMITTED ? 1 : 0;
      Tell(event);
    });
  }

  // The first proposal after each change is told in full, and of the others only the end.
  void Tell(const v1::Event& event) {
    const bool of_proposal = event.kind() == v1::EVENT_KIND_PROPOSAL;
    if (event.proposal_state() == v1::PROPOSAL_STATE_COLLECTING && acts_told_ < acts_begun_) {
      acts_told_ = acts_begun_;
      featured_proposal_ = event.proposal_id();
    }
    const std::string& message = event.message();
    if (of_proposal && event.proposal_id() == featured_proposal_) {
      if (const auto [flows, attacks] = std::exchange(untold_, {}); flows > 0)
        Say("analyst", fmt::format("has labelled {} as asked: {} benign, {} attack",
                                   Counted(flows, "flow"), flows - attacks, attacks));
      Say("daemon", message);
    } else if (event.kind() == v1::EVENT_KIND_DEPLOYMENT || event.kind() == v1::EVENT_KIND_FLEET ||
               event.proposal_state() == v1::PROPOSAL_STATE_REJECTED) {
      // Up to the figures behind the reason.
      Say("daemon", message.substr(0, message.find(": of ")));
    }
  }

  v1::SubmitLabelsRequest Answers(
      const google::protobuf::RepeatedPtrField<v1::LabelRequest>& asked) {
    v1::SubmitLabelsRequest request;
    request.set_author("demo");
    for (const v1::LabelRequest& question : asked) {
      v1::LabelSubmission& answer = *request.add_labels();
      answer.set_flow_id(question.flow_id());
      answer.set_label(truth_.at(question.flow_id()));
      ++untold_.flows;
      if (answer.label() == v1::LABEL_ATTACK) ++untold_.attacks;
    }
    labels_ += asked.size();
    return request;
  }

  absl::Status AnswerQueue() {
    using Stub = v1::LabelService::Stub;
    ASSIGN_OR_RETURN(
        const auto open,
        client_.List(&Stub::ListLabelRequests, &v1::ListLabelRequestsResponse::mutable_requests));
    return client_.Call(&Stub::SubmitLabels, Answers(open.requests())).status();
  }

  const Client& client_;
  Dealer stream_;
  ModelPtr first_;
  std::FILE* narration_;
  Progress progress_{"Streaming"};
  std::vector<Act> acts_;
  size_t acts_begun_ = 0;
  size_t acts_told_ = 1;
  int64_t featured_proposal_ = 0;
  Act whole_{};
  Time clock_;
  absl::flat_hash_map<std::string, v1::Label> truth_;
  int64_t last_event_ = 0;
  // The labels given since the analyst was last mentioned.
  struct {
    int flows = 0;
    int attacks = 0;
  } untold_;
  std::optional<v1::FleetStatus> fleet_;
  int64_t commits_ = 0;
  int64_t labels_ = 0;
};

// The console's address, with a token that does everything and goes away with the daemon.
absl::StatusOr<std::string> SignInLink(const Client& client) {
  v1::CreateTokenRequest request;
  request.set_name("guest");
  request.set_role(v1::ROLE_OPERATOR);
  request.set_author("demo");
  ASSIGN_OR_RETURN(const v1::CreateTokenResponse token,
                   client.Call(&v1::AdminService::Stub::CreateToken, request));
  ASSIGN_OR_RETURN(const v1::DaemonStatus status, client.Status());
  return fmt::format("http://{}/#token={}", status.http_address(), token.secret());
}

// Sends the scenario over and over, each time with other flows and from where the last one ended,
// until the user interrupts. Nobody answers the daemon's requests but the user.
absl::Status KeepTrafficFlowing(const TrialDaemon& daemon, const v1::FeatureSchema& schema,
                                SynthOptions synth,
                                const std::function<void()>& on_requests_waiting) {
  Dealer stream(daemon, schema);
  int64_t sent = 0;
  const auto send = [&](const FlowBatch& batch) -> absl::Status {
    RETURN_IF_ERROR(stream.Score(batch).status());
    const int64_t before = std::exchange(sent, sent + std::ssize(batch));
    if (before < kUnpacedFlows && sent >= kUnpacedFlows) on_requests_waiting();
    if (sent >= kUnpacedFlows && stream.ends_round())
      std::this_thread::sleep_for(kPacedBatchInterval);
    return absl::OkStatus();
  };
  Progress silent("", /*enabled=*/false);
  absl::Status status;
  while (status.ok()) {
    ++synth.seed;
    synth.start += synth.length;
    const std::string path = daemon.Path("office.pcap");
    ASSIGN_OR_RETURN(const SynthResult capture, WriteSyntheticCapture(path, synth));
    FlowInput input;
    input.Set(path, capture.rules_path);
    RETURN_IF_ERROR(input.Open(Settings().input));
    status = input.Read(silent, send, INT64_MAX, kPacedBatchFlows);
  }
  return interrupted != 0 ? stream.Finish() : status;
}

struct DemoCommand {
  SynthOptions synth;
  // 0 for a standalone daemon.
  int sensors = 0;

  absl::Status Start(TrialDaemon& daemon, const std::string& model_path) const {
    if (sensors == 0) return daemon.Start({"model=" + model_path});
    RETURN_IF_ERROR(daemon.StartFleet(model_path, sensors));
    return AwaitSensors(Client(daemon.socket()), sensors).status();
  }

  absl::Status Run(const Cli& cli) {
    if (sensors > 0) {
      // Each sensor needs some windows to learn its reference from.
      synth.flows += (sensors - 1) * kFlowsPerFurtherSensor;
      // Old traffic would show as lag.
      synth.start = std::chrono::ceil<std::chrono::hours>(WallTime());
    }
    // So that the folder is removed.
    for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGPIPE})
      std::signal(signal, [](int) { interrupted = 1; });
    std::FILE* narration = cli.json() ? stderr : stdout;
    Json document = Json::object();
    if (sensors == 0) {
      ASSIGN_OR_RETURN(document["incidents"],
                       ShowFirstDay(synth.seed, narration, [] { return interrupted != 0; }));
      fmt::print(narration, "Part 2: staying accurate as the network changes.\n");
    }
    ASSIGN_OR_RETURN(const auto daemon, TrialDaemon::Prepare());
    ASSIGN_OR_RETURN(const SynthResult capture,
                     WriteSyntheticCapture(daemon->Path("office.pcap"), synth));
    fmt::print(narration, "Made a synthetic capture of two hours on an office network: {}.\n",
               Counted(capture.packets, "packet"));

    const Settings settings;
    FlowInput input;
    input.Set(daemon->Path("office.pcap"), capture.rules_path);
    RETURN_IF_ERROR(input.Open(settings.input));
    ASSIGN_OR_RETURN(const ModelPtr first,
                     TrainOnInput(input, settings.loop.controller, kDemoTrainingFlows));
    RETURN_IF_ERROR(WriteFileAtomically(daemon->Path("first.model"), first->bytes()));
    RETURN_IF_ERROR(Start(*daemon, daemon->Path("first.model")));
    const Client client(daemon->socket());
    ASSIGN_OR_RETURN(const std::string link, SignInLink(client));
    fmt::print(
        narration,
        "Trained a model on its first {} flows and started driftgated with it (process {}).\n"
        "While the demo runs, its console is at {}\n"
        "The rest goes to the daemon over gRPC without labels; this program plays the analyst.\n\n",
        kDemoTrainingFlows, daemon->pid(), link);
    if (sensors > 0) {
      fmt::print(narration,
                 "That daemon coordinates {} over NATS, which take the flows in turn. To look on:\n"
                 "  driftgate status --server {}\n\n",
                 Counted(sensors, "sensor"), UnixAddress(daemon->socket()));
    }

    Show show(*daemon, client, capture, first, narration);
    RETURN_IF_ERROR(show.Play(input));
    show.Report(cli, std::move(document));
    if (cli.json() || isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
      return absl::OkStatus();
    return KeepTrafficFlowing(*daemon, first->schema(), synth, [&] {
      fmt::print(kInvitation, link);
      std::fflush(stdout);
    });
  }
};

}  // namespace

void AddDemoCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<DemoCommand>();
  cli.Add(app, "demo",
          "Shows a real daemon name infected hosts and then adapt, on synthetic traffic",
          "  driftgate demo", state)
      .add_option("--seed", state->synth.seed, "Seeds the traffic [1]")
      ->transform(Between(0, INT64_MAX))
      ->type_name("N");
}

void AddTrialCommand(CLI::App& fleet, Cli& cli) {
  const auto state = std::make_shared<DemoCommand>();
  state->sensors = 3;
  cli.Add(fleet, "trial", "Runs the demo on a local NATS server, a coordinator and some sensors",
          "  driftgate fleet trial", state)
      .add_option("--sensors", state->sensors, "How many [3]")
      ->transform(Between(1, 16))
      ->type_name("N");
}

}  // namespace driftgate
