#include <deque>
#include <future>
#include <thread>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "lib/base/text.h"
#include "tools/cli/client.h"
#include "tools/cli/flow_input.h"

namespace driftgate {
namespace {

// Releases flows on their own clock, `speed` times as fast.
class Pacer {
 public:
  explicit Pacer(double speed) : speed_(speed) {}

  // Waits for the flow at `first`, and returns how many from there on are due.
  size_t AwaitDue(const FlowBatch& batch, size_t first) {
    if (speed_ == 0) return batch.size() - first;
    // Flows that are due within a moment of each other travel together.
    constexpr auto kMoment = std::chrono::milliseconds(50);
    std::this_thread::sleep_until(DueTime(batch.record(first)));
    const Clock::time_point horizon = Clock::now() + kMoment;
    size_t end = first + 1;
    while (end < batch.size() && DueTime(batch.record(end)) <= horizon) ++end;
    return end - first;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point DueTime(const FlowRecord& flow) {
    const std::optional<Time> time = flow.event_time();
    if (!time) return began_;
    if (!origin_) origin_ = time;
    return began_ + FromSeconds(std::min(1e9, std::max(0.0, ToSeconds(*time - *origin_)) / speed_));
  }

  double speed_;
  Clock::time_point began_ = Clock::now();
  std::optional<Time> origin_;
};

// Sends batches ahead of their verdicts, which another thread receives, so that the daemon need
// not wait for the next.
class SendWindow {
 public:
  // Gets the flows of each answer, from row `first`, in order and on that other thread.
  using Receiver =
      std::function<void(const FlowBatch&, size_t first, const v1::ScoreFlowsResponse&)>;

  SendWindow(FlowStream& stream, Receiver receive)
      : stream_(stream), receive_(std::move(receive)) {}

  absl::Status Send(const std::shared_ptr<const FlowBatch>& batch, size_t first, size_t count,
                    bool with_labels) {
    constexpr size_t kBatchesAhead = 8;
    RETURN_IF_ERROR(AwaitAllBut(kBatchesAhead));
    RETURN_IF_ERROR(stream_.Send(*batch, first, count, with_labels));
    std::packaged_task<absl::Status()> answer([this, batch, first] {
      RETURN_IF_ERROR(stream_.Receive(response_));
      receive_(*batch, first, response_);
      return absl::OkStatus();
    });
    answers_.push_back(answer.get_future());
    boost::asio::post(thread_, [task = std::move(answer)]() mutable { task(); });
    return absl::OkStatus();
  }

  // Waits for the answers that are due. The daemon's own reason comes before any other.
  absl::Status Finish() {
    const absl::Status answered = AwaitAllBut(0);
    RETURN_IF_ERROR(stream_.Finish());
    return answered;
  }

 private:
  absl::Status AwaitAllBut(size_t left) {
    absl::Status status;
    for (; answers_.size() > left; answers_.pop_front()) status.Update(answers_.front().get());
    return status;
  }

  FlowStream& stream_;
  const Receiver receive_;
  std::deque<std::future<absl::Status>> answers_;
  v1::ScoreFlowsResponse response_;
  boost::asio::thread_pool thread_{1};
};

struct SendCommand {
  FlowInput input;
  double speed = 0;
  bool without_labels = false;
  std::string verdicts_path;

  int64_t flows = 0;
  int64_t alerts = 0;
  Accuracy accuracy;
  OutputFile verdicts;

  absl::Status Run(const Cli& cli) {
    ASSIGN_OR_RETURN(Settings settings, cli.LoadSettings());
    settings.input.sightings = true;
    const Client client(cli.server());
    ASSIGN_OR_RETURN(const v1::DaemonStatus status, client.Status());
    const absl::Status opened =
        input.Open(settings.input, status.has_schema() ? &status.schema() : nullptr);
    if (absl::IsInvalidArgument(opened) && status.has_schema() && !status.has_incumbent())
      Warn(
          "the daemon keeps to the features of its first flows; for others, give it a new state "
          "directory");
    RETURN_IF_ERROR(opened);
    ASSIGN_OR_RETURN(verdicts, OutputFile::Create(verdicts_path));

    FlowStream stream(client, input.schema());
    SendWindow window(stream, std::bind_front(&SendCommand::Count, this));
    Pacer pacer(speed);
    int64_t released = 0;
    Progress progress("Sending");
    const auto send = [&](const FlowBatch& batch) -> absl::Status {
      const auto kept = std::make_shared<const FlowBatch>(batch);
      if (batch.empty()) return window.Send(kept, 0, 0, !without_labels);
      if (speed > 0 && released == 0 && !batch.record(0).event_time())
        Warn("the flows carry no time, so --speed has no effect");
      for (size_t first = 0, count = 0; first < batch.size(); first += count) {
        count = pacer.AwaitDue(batch, first);
        RETURN_IF_ERROR(window.Send(kept, first, count, !without_labels));
        released += static_cast<int64_t>(count);
        progress.Show(input.progress(), Counted(released, "flow"));
      }
      return absl::OkStatus();
    };
    absl::Status sent =
        input.Read(progress, send, INT64_MAX, FlowStream::BatchFlows(input.schema()));
    if (const absl::Status finished = window.Finish(); !finished.ok()) sent = finished;
    if (flows == 0) return sent;
    sent.Update(verdicts.Commit());

    Json document = {{"flows", flows}, {"alerts", alerts}};
    AddReadCounts(input.report(), document);
    AddAccuracy(accuracy, document);
    cli.Print(document,
              fmt::format("Sent {}; {}.\n", Counted(flows, "flow"), Counted(alerts, "alert")));
    return sent;
  }

  void Count(const FlowBatch& batch, size_t row, const v1::ScoreFlowsResponse& response) {
    for (const v1::Verdict& verdict : response.verdicts()) {
      ++flows;
      alerts += verdict.alert() ? 1 : 0;
      accuracy.Add(batch.record(row).label, verdict.alert());
      if (verdicts) {
        Json line =
            VerdictJson(batch, row, {verdict.score(), verdict.alert(), verdict.model_version()});
        if (verdict.has_reason()) line["reason"] = verdict.reason();
        line["flow_id"] = verdict.flow_id();
        verdicts.WriteLine(Dump(line));
      }
      ++row;
    }
  }
};

}  // namespace

void AddSendCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<SendCommand>();
  CLI::App& command = cli.Add(app, "send", "Streams flows or a capture to the daemon",
                              "  driftgate send today.csv.gz --without-labels\n"
                              "  driftgate send office.pcap --speed 60 --verdicts verdicts.jsonl",
                              state);
  state->input.Declare(command, cli);
  command
      .add_option("--speed", state->speed, "X times the recorded pace; 0 is as fast as it goes [0]")
      ->check(Within(0, 1e12))
      ->type_name("X");
  command.add_flag("--without-labels", state->without_labels,
                   "Keeps the input's labels from answering the daemon's requests");
  command.add_option("--verdicts", state->verdicts_path, "Writes a line of JSON for each flow")
      ->type_name("FILE");
  cli.AddServerFlag(command);
}

}  // namespace driftgate
