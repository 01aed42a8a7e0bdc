#pragma once

#include <memory>
#include <string>

#include "daemon/api/grpc_server.h"
#include "daemon/http/server.h"

namespace driftgate {

// The API's listeners, as the settings describe them: gRPC on the Unix socket, and perhaps gRPC and
// HTTP over TCP. For one thread.
class Listeners {
 public:
  // Refuses settings that Start would refuse, without listening.
  static absl::Status CheckSettings(const Settings& settings);
  // The caller has locked the socket's path. Flows that clients send are counted in `clients`.
  static absl::StatusOr<std::unique_ptr<Listeners>> Start(const ApiAddresses& addresses,
                                                          const ServiceOptions& options,
                                                          const Backend& backend,
                                                          SourceHealth& clients);

  // With the ports that they got. Empty if there is no such listener.
  std::string grpc_address() const { return grpc_->tcp_address(); }
  std::string http_address() const { return http_ ? ToString(http_->endpoint()) : ""; }

  // Reads the TLS files again. If they cannot be used, as in the middle of a renewal, it logs why
  // and the last good ones hold.
  void RenewCertificate();
  // Fails if a client could not connect to one of them now.
  absl::Status Check();

 private:
  Listeners() = default;

  absl::Status StartHttp(const ServiceOptions& options, Access& access);
  absl::Status TakeRenewedFiles();

  TlsOptions tls_;
  TlsFiles tls_files_;
  absl::Status renewal_;
  std::unique_ptr<GrpcServer> grpc_;
  // It calls `grpc_`.
  std::unique_ptr<HttpServer> http_;
};

}  // namespace driftgate
