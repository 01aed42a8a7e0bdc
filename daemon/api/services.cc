#include "daemon/api/services.h"

namespace driftgate {

absl::StatusOr<Pass> Admit(Access& access, grpc::ServerContext& context,
                           const google::protobuf::Descriptor& request) {
  Credentials credentials{.on_socket = context.peer().starts_with("unix:")};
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

}  // namespace driftgate
