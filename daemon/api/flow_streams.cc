#include "daemon/api/flow_streams.h"

#include <vector>

namespace driftgate {
namespace {

// The tag of every operation: what to do once it has succeeded or failed. The poller owns it.
using Completion = std::function<void(bool)>;

void* OnCompletion(Completion completion) { return new Completion(std::move(completion)); }

void RunCompletions(grpc::CompletionQueue* queue) {
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);)
    (*std::unique_ptr<Completion>(static_cast<Completion*>(tag)))(ok);
}

// Starts an operation with the tag that it is given, and waits for its result.
bool Complete(const std::function<void(void*)>& start) {
  const auto done = std::make_shared<std::promise<bool>>();
  std::future<bool> result = done->get_future();
  start(OnCompletion([done](bool ok) { done->set_value(ok); }));
  return result.get();
}

}  // namespace

bool RawStream::Read(std::string& message) {
  grpc::ByteBuffer buffer;
  std::vector<grpc::Slice> slices;
  if (ended_ || !Complete([&](void* tag) { stream_.Read(&buffer, tag); }) ||
      !buffer.Dump(&slices).ok())
    return false;
  message.clear();
  for (const grpc::Slice& slice : slices)
    message.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return true;
}

void RawStream::Write(const std::string& message) {
  const grpc::Slice slice(message);
  const grpc::ByteBuffer buffer(&slice, 1);
  Complete([&](void* tag) { stream_.Write(buffer, tag); });
}

void RawStream::End(const absl::Status& status) {
  ended_ = true;
  Complete([&](void* tag) { stream_.Finish(ToGrpc(status), tag); });
}

FlowStreams::FlowStreams(grpc::ServerBuilder& builder, Access& access, Handler handler)
    : access_(access),
      handler_(std::move(handler)),
      queue_(builder.AddCompletionQueue(/*is_frequently_polled=*/false)),
      poller_(RunCompletions, queue_.get()) {
  builder.RegisterService(&service_);
}

FlowStreams::~FlowStreams() { Drain(); }

void FlowStreams::Drain() {
  if (!poller_.joinable()) return;
  queue_->Shutdown();
  poller_.join();
}

void FlowStreams::AwaitCall() {
  const auto call = std::make_shared<RawStream>();
  service_.RequestScoreFlows(&call->context_, &call->stream_, queue_.get(), queue_.get(),
                             OnCompletion([this, call](bool ok) {
                               if (!ok) return;
                               AwaitCall();
                               Serve(call);
                             }));
}

void FlowStreams::Serve(std::shared_ptr<RawStream> call) {
  absl::StatusOr<Pass> pass = Admit(access_, call->context_, *v1::ScoreFlowsRequest::descriptor());
  if (!pass.ok()) return Finish(call, pass.status());
  handlers_.remove_if([](const std::future<void>& handler) {
    return handler.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  // The future keeps its arguments, so they are moved out: the pass is given back before the client
  // hears of the end, and the server cannot shut down while a call is held.
  const auto run = [this](std::shared_ptr<RawStream>&& kept_call, Pass&& kept_pass) {
    const std::shared_ptr<RawStream> stream = std::move(kept_call);
    const absl::Status status = handler_(*stream, Pass(std::move(kept_pass)));
    if (!stream->has_ended()) Finish(stream, status);
  };
  handlers_.push_back(std::async(std::launch::async, run, std::move(call), *std::move(pass)));
}

void FlowStreams::Finish(const std::shared_ptr<RawStream>& call, const absl::Status& status) {
  call->stream_.Finish(ToGrpc(status), OnCompletion([call](bool) {}));
}

}  // namespace driftgate
