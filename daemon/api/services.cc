#include "daemon/api/services.h"

#include <absl/strings/str_replace.h>

#include "daemon/roles/intel_keeper.h"
#include "daemon/roles/learner_keeper.h"

namespace driftgate {

void AskAboutLatestFlows(const Backend& backend) {
  // If the store fails, the status says so, and the questions so far can still be listed.
  if (backend.checkpointer != nullptr) backend.checkpointer->Sync().IgnoreError();
  backend.learner->Step().IgnoreError();
}

absl::StatusOr<Pass> Admit(Access& access, grpc::ServerContext& context,
                           const google::protobuf::Descriptor& request) {
  // gRPC names a connection of the Unix socket "fd:7", and one over TCP "ipv6:%5B::1%5D:40000".
  const std::string uri = context.peer();
  const std::string peer = absl::StrReplaceAll(uri.substr(uri.find(':') + 1),
                                               {{"%5B", "["}, {"%5D", "]"}, {"%25", "%"}});
  Credentials credentials{.on_socket = uri.starts_with("fd:"), .peer = peer};
  const auto& metadata = context.client_metadata();
  if (const auto given = metadata.find("authorization"); given != metadata.end())
    credentials.authorization = {given->second.data(), given->second.size()};
  const std::string_view name = request.name();
  absl::StatusOr<Pass> pass =
      access.Admit(credentials, name.substr(0, name.rfind("Request")), WallTime());
  // Tells this from a message that is too large, or a disk that is full.
  if (absl::IsResourceExhausted(pass.status())) context.AddTrailingMetadata("retry-after", "1");
  return pass;
}

void NameActivity(const Backend& backend, v1::LabelRequest& question) {
  if (question.has_activity()) backend.intel.directory()->Describe(*question.mutable_activity());
}

grpc::Status ToGrpc(const absl::Status& status) {
  // A client drops trailers of over 8 KiB, code and all, and a byte may take three there.
  constexpr size_t kMaxErrorBytes = 2048;
  std::string message = MessageOf(status);
  if (message.size() > kMaxErrorBytes) {
    size_t end = kMaxErrorBytes;
    while (end > 0 && (message[end] & 0xc0) == 0x80) --end;  // Not within a character.
    message.replace(end, std::string::npos, "...");
  }
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

}  // namespace driftgate
