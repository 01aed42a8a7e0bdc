// ScoreFlows with its messages as bytes, for lib/sensor/wire.h. gRPC offers bytes only on its
// asynchronous API, so this gives each stream a thread and blocking calls, as the synchronous API
// does for every other method.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <string>
#include <thread>

#include <grpcpp/server_builder.h>

#include "daemon/api/services.h"
#include "driftgate/v1/flow_service.grpc.pb.h"

namespace driftgate {

// One thread may read while another writes.
class RawStream {
 public:
  // False once the client has sent all, or is gone.
  bool Read(std::string& message);
  // It fails only if the call is over, and then so does the next read.
  void Write(const std::string& message);
  // For the thread that writes: ends the call before its handler returns, and any read with it.
  void End(const absl::Status& status);
  bool has_ended() const { return ended_; }

 private:
  friend class FlowStreams;

  std::atomic<bool> ended_ = false;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
};

class FlowStreams {
 public:
  // Runs only for a caller who may make the call.
  using Handler = std::function<absl::Status(RawStream&, const Pass&)>;

  FlowStreams(grpc::ServerBuilder& builder, Access& access, Handler handler);
  // The server has been shut down.
  ~FlowStreams();
  // Call it between the server's shutdown and its end: a cancelled request still uses the server.
  void Drain();

  // The server has been started.
  void Start() { AwaitCall(); }

 private:
  void AwaitCall();
  void Serve(std::shared_ptr<RawStream> call);
  static void Finish(const std::shared_ptr<RawStream>& call, const absl::Status& status);

  Access& access_;
  const Handler handler_;
  v1::FlowService::WithRawMethod_ScoreFlows<v1::FlowService::Service> service_;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  // Used by `poller_`. Access bounds their number.
  std::list<std::future<void>> handlers_;
  std::jthread poller_;
};

// Scores the batches of one stream, and counts their flows in `clients`.
FlowStreams::Handler MakeFlowHandler(const Backend& backend, SourceHealth& clients);

}  // namespace driftgate
