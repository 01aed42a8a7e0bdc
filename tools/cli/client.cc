#include "tools/cli/client.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "lib/base/text.h"
#include "lib/config/settings.h"

namespace driftgate {

namespace {

using Interceptors =
    std::vector<std::unique_ptr<grpc::experimental::ClientInterceptorFactoryInterface>>;

// gRPC's own call credentials need TLS, which loopback does without.
class BearerToken final : public grpc::experimental::ClientInterceptorFactoryInterface {
 public:
  explicit BearerToken(const std::string& secret) : authorization_("Bearer " + secret) {}

  grpc::experimental::Interceptor* CreateClientInterceptor(
      grpc::experimental::ClientRpcInfo* call) override {
    call->client_context()->AddMetadata("authorization", authorization_);
    return nullptr;
  }

 private:
  std::string authorization_;
};

absl::Status StreamEndedEarly() {
  return absl::UnavailableError("the daemon ended the stream early");
}

}  // namespace

Client::Client(const Server& server)
    : server_(server.address),
      on_socket_(server_.starts_with("unix:") || server_.find(':') == std::string::npos) {
  const std::string path =
      server_.starts_with("unix:") ? server_.substr(server_.find(':') + 1) : server_;
  const std::optional<SocketAddress> tcp = SocketAddress::Parse(server_);
  const bool plain = on_socket_ || (tcp && tcp->ip.is_loopback() && server.authority.empty());
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  Interceptors interceptors;
  if (!server.token.empty()) interceptors.push_back(std::make_unique<BearerToken>(server.token));
  channel_ = grpc::experimental::CreateCustomChannelWithInterceptors(
      on_socket_ ? UnixAddress(path) : server_,
      plain ? grpc::InsecureChannelCredentials()
            : grpc::SslCredentials({server.authority, server.key, server.certificate}),
      arguments, std::move(interceptors));
}

absl::Status Client::Retrying(const std::function<grpc::Status(grpc::ClientContext&)>& call) const {
  const auto deadline = std::chrono::system_clock::now() + std::chrono::minutes(1);
  while (true) {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    const grpc::Status status = call(context);
    if (!context.GetServerTrailingMetadata().contains("retry-after")) return Check(status);
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

// NOLINTBEGIN(concurrency-mt-unsafe): only the main thread reads the environment or the user table.
std::string UserName() {
  const char* before_sudo = std::getenv("SUDO_USER");
  if (before_sudo != nullptr) return ValidUtf8(before_sudo);
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? ValidUtf8(user->pw_name) : fmt::format("uid {}", getuid());
}
// NOLINTEND(concurrency-mt-unsafe)

absl::Status Client::Check(const grpc::Status& status) const {
  if (status.error_code() == grpc::UNAVAILABLE && channel_->GetState(false) != GRPC_CHANNEL_READY) {
    const std::string& detail = status.error_message();
    return absl::UnavailableError(fmt::format(
        "cannot reach driftgated at {} ({}); {}", Printable(server_),
        Printable(Trim(detail.substr(detail.rfind(':') + 1))),
        on_socket_ ? "`sudo driftgate doctor` tells why, and --server names another socket"
                   : "check the address, and --ca, --cert and --key if it uses TLS"));
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::StatusOr<v1::DaemonStatus> Client::Status() const {
  return Call(&v1::ModelService::Stub::GetStatus, v1::GetStatusRequest());
}

absl::Status Client::Watch(const v1::WatchEventsRequest& request,
                           const std::function<void(const v1::Event&)>& on_event) const {
  grpc::ClientContext context;
  const auto reader = v1::ModelService::Stub(channel_).WatchEvents(&context, request);
  for (v1::Event event; reader->Read(&event);) on_event(event);
  return Check(reader->Finish());
}

size_t FlowStream::BatchFlows(const v1::FeatureSchema& schema) {
  constexpr size_t kRecordBytes = 512;
  const size_t flow_bytes = kRecordBytes + sizeof(double) * schema.numbers_size() +
                            (kMaxTextBytes + 4) * schema.texts_size();
  return std::min<size_t>(1024, (3 << 20) / flow_bytes);
}

FlowStream::FlowStream(const Client& client, const v1::FeatureSchema& schema)
    : client_(client), stream_(v1::FlowService::Stub(client.channel()).ScoreFlows(&context_)) {
  *request_.mutable_schema() = schema;
}

absl::StatusOr<v1::ScoreFlowsResponse> FlowStream::Score(const FlowBatch& batch, size_t first,
                                                         size_t count, bool with_labels) {
  v1::ScoreFlowsResponse response;
  absl::Status status = Send(batch, first, count, with_labels);
  if (status.ok()) status = Receive(response);
  if (status.ok()) return response;
  RETURN_IF_ERROR(Finish());
  return status;
}

absl::Status FlowStream::Send(const FlowBatch& batch, size_t first, size_t count,
                              bool with_labels) {
  request_.clear_flows();
  for (size_t row = first; row < first + count; ++row) {
    v1::Flow& flow = *request_.add_flows();
    batch.ToProto(row, flow);
    if (!with_labels) flow.clear_label();
  }
  request_.clear_sightings();
  for (const Sighting& sighting : batch.sightings()) {
    // One after the last flow goes with that flow.
    const size_t row = std::min(sighting.before_row, std::max<size_t>(batch.size(), 1) - 1);
    if (row < first || (row >= first + count && count > 0)) continue;
    (*request_.add_sightings() = ToProto(sighting))
        .set_before_flow(static_cast<uint32_t>(sighting.before_row - first));
  }
  if (!stream_->Write(request_)) return StreamEndedEarly();
  request_.clear_schema();
  return absl::OkStatus();
}

absl::Status FlowStream::Receive(v1::ScoreFlowsResponse& response) {
  return stream_->Read(&response) ? absl::OkStatus() : StreamEndedEarly();
}

absl::Status FlowStream::Finish() {
  stream_->WritesDone();
  return client_.Check(stream_->Finish());
}

}  // namespace driftgate
