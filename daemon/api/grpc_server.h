#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "daemon/api/listening.h"
#include "daemon/api/services.h"
#include "daemon/net/acceptor.h"
#include "daemon/sources/source_health.h"

namespace driftgate {

class FlowStreams;
class GrpcTls;

// Where the gRPC API listens. The socket is always there: it is how the first token is made.
struct ApiAddresses {
  static absl::StatusOr<ApiAddresses> Of(const Settings& settings);

  std::string socket_path;
  std::optional<boost::asio::ip::tcp::endpoint> tcp;
};

// The services, on their listeners. It accepts connections itself and hands them to gRPC, whose own
// listeners take any number, and end for good once descriptors run out.
class GrpcServer {
 public:
  // The caller has locked the socket's path. Flows that clients send are counted in `clients`.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const ApiAddresses& addresses,
                                                           const TlsFiles& tls,
                                                           const Backend& backend,
                                                           SourceHealth& clients);
  // Gives calls a moment to end.
  ~GrpcServer();

  // With the port that it got. Empty if there is no TCP listener.
  std::string tcp_address() const { return tcp_ ? ToString(tcp_->tcp_endpoint()) : ""; }
  // Calls on it need a token, as over TCP.
  std::shared_ptr<grpc::Channel> InProcessChannel();
  // New connections use these files. Thread-safe.
  void Renew(const TlsFiles& tls);
  // Fails while a listener cannot take connections. Thread-safe.
  absl::Status Check();

 private:
  explicit GrpcServer(Access& access);

  absl::Status ListenOnSocket(const std::string& path);
  absl::Status ListenOverTcp(const boost::asio::ip::tcp::endpoint& endpoint);
  void TakeFromSocket(Acceptor::Protocol::socket socket);
  void TakeFromTcp(Acceptor::Protocol::socket accepted);

  Access& access_;
  std::shared_ptr<GrpcTls> tls_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<FlowStreams> flow_streams_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> tcp_entry_;
  std::unique_ptr<grpc::Server> server_;

  boost::asio::io_context io_{1};
  std::string socket_path_;
  std::optional<Acceptor> socket_;
  std::optional<Acceptor> tcp_;
  std::jthread accepting_;
};

}  // namespace driftgate
