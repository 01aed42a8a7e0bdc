#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <grpcpp/server.h>

#include "daemon/api/listening.h"
#include "daemon/api/services.h"
#include "daemon/sources/source_health.h"

namespace driftgate {

// Where the gRPC API listens. The socket is always there: it is how the first token is made.
struct ApiAddresses {
  static absl::StatusOr<ApiAddresses> Of(const Settings& settings);

  std::string socket_path;
  std::optional<boost::asio::ip::tcp::endpoint> tcp;
};

// The services, on their listeners.
class GrpcServer {
 public:
  // The caller has locked the socket's path. Flows that clients send are counted in `clients`.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const ApiAddresses& addresses,
                                                           const TlsOptions& tls,
                                                           const Backend& backend,
                                                           SourceHealth& clients);
  // Gives calls a moment to end.
  ~GrpcServer();

  // With the port that it got. Empty if there is no TCP listener.
  const std::string& tcp_address() const { return tcp_address_; }
  // Calls on it need a token, as over TCP.
  std::shared_ptr<grpc::Channel> InProcessChannel();

 private:
  GrpcServer() = default;

  std::string tcp_address_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace driftgate
