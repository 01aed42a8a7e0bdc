// driftgate_load SERVER INPUT FLOWS RATE
// Streams at least FLOWS flows to a daemon: those of INPUT, over and over and without their labels.
// RATE is in flows a second; 0 is as fast as the daemon takes them. The batches are
// encoded beforehand, so that the daemon has the machine almost to itself.
//
// It prints "ready" before the first batch. At the end it prints a line for each: its flows, then
// when it was due and when it was answered, in seconds of the monotonic clock. A batch that is held
// up is still timed from when it was due.
#include <array>
#include <iostream>
#include <semaphore>
#include <thread>

#include <absl/strings/numbers.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "driftgate/v1/flow_service.pb.h"
#include "lib/ingest/inputs.h"

namespace driftgate {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kBatchFlows = 1024;

// Whole batches only. The first has the schema.
absl::StatusOr<std::vector<grpc::Slice>> EncodeBatches(const std::string& path) {
  ASSIGN_OR_RETURN(const auto inputs, Inputs::Open({path}, {}));
  std::vector<grpc::Slice> encoded;
  v1::ScoreFlowsRequest request;
  *request.mutable_schema() = inputs->schema();
  for (FlowBatch batch(inputs->schema());; batch.Resize(0)) {
    RETURN_IF_ERROR(inputs->Read(batch, kBatchFlows));
    if (batch.size() < kBatchFlows) break;
    for (size_t row = 0; row < batch.size(); ++row) {
      batch.record(row).label = v1::LABEL_UNSPECIFIED;
      batch.ToProto(row, *request.add_flows());
    }
    encoded.emplace_back(request.SerializeAsString());
    request.Clear();
  }
  if (encoded.empty()) return InvalidArgument("{} has under {} flows", path, kBatchFlows);
  return encoded;
}

// A call of ScoreFlows with its messages as bytes, which gRPC offers only on its asynchronous API.
class ByteStream {
 public:
  explicit ByteStream(const std::string& server)
      : stream_(grpc::GenericStub(grpc::CreateChannel(server, grpc::InsecureChannelCredentials()))
                    .PrepareCall(&context_, "/driftgate.v1.FlowService/ScoreFlows", &queue_)),
        poller_(&ByteStream::Poll, this) {
    stream_->StartCall(this);
    Await();
    stream_->Read(&answer_, &answer_);
  }
  ~ByteStream() { queue_.Shutdown(); }

  bool Write(const grpc::ByteBuffer& batch) {
    stream_->Write(batch, this);
    return Await();
  }

  grpc::Status Finish() {
    stream_->WritesDone(this);
    Await();
    answers_ended_.acquire();
    grpc::Status status;
    stream_->Finish(&status, this);
    Await();
    return status;
  }

  // After Finish: when each answer came.
  const std::vector<Clock::time_point>& answered() const { return answered_; }

 private:
  bool Await() {
    completed_.acquire();
    return succeeded_;
  }

  void Poll() {
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
      if (tag != &answer_) {
        succeeded_ = ok;
        completed_.release();
      } else if (ok) {
        answered_.push_back(Clock::now());
        stream_->Read(&answer_, &answer_);
      } else {
        answers_ended_.release();
      }
    }
  }

  grpc::ClientContext context_;
  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer answer_;
  std::vector<Clock::time_point> answered_;
  bool succeeded_ = false;
  std::binary_semaphore completed_{0};
  std::binary_semaphore answers_ended_{0};
  std::jthread poller_;
};

double Seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

absl::Status Generate(const std::string& server, const std::string& path, size_t flows,
                      double rate) {
  ASSIGN_OR_RETURN(const std::vector<grpc::Slice> batches, EncodeBatches(path));
  ByteStream stream(server);
  std::cout << "ready" << std::endl;  // NOLINT(performance-avoid-endl): the caller waits for it.

  std::vector<Clock::time_point> due;
  const Clock::time_point began = Clock::now();
  for (size_t number = 0; number * kBatchFlows < flows; ++number) {
    const auto flows_before = static_cast<double>(number * kBatchFlows);
    due.push_back(rate == 0 ? Clock::now() : began + FromSeconds(flows_before / rate));
    std::this_thread::sleep_until(due.back());
    if (!stream.Write(grpc::ByteBuffer(&batches[number % batches.size()], 1))) break;
  }

  if (const grpc::Status status = stream.Finish(); !status.ok())
    return FailedPrecondition("{}: {}", server, status.error_message());
  const std::vector<Clock::time_point>& answered = stream.answered();
  if (answered.size() != due.size()) return DataLoss("a batch was not answered");
  for (size_t i = 0; i < due.size(); ++i) {
    fmt::print("{} {:.6f} {:.6f}\n", kBatchFlows, Seconds(due[i].time_since_epoch()),
               Seconds(answered[i].time_since_epoch()));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace driftgate

int main(int argc, char** argv) {
  size_t flows = 0;
  double rate = 0;
  if (argc != 5 || !absl::SimpleAtoi(argv[3], &flows) || !absl::SimpleAtod(argv[4], &rate) ||
      !(rate >= 0)) {
    std::fputs("usage: driftgate_load SERVER INPUT FLOWS RATE\n", stderr);
    return 2;
  }
  const absl::Status status = driftgate::Generate(argv[1], argv[2], flows, rate);
  if (!status.ok()) std::cerr << "driftgate_load: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
