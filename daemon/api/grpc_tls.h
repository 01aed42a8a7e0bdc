#pragma once

#include <mutex>
#include <optional>
#include <string>

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include "daemon/api/listening.h"

namespace driftgate {

// A gRPC server's TLS, with files that can be replaced while it runs. gRPC's own file watcher would
// also take a certificate and a key that do not match, and then fail every handshake. It must
// outlive the server.
class GrpcTls final : public grpc::ServerCredentials {
 public:
  explicit GrpcTls(TlsFiles files);

  // New connections use these files, which LoadTls has checked. Thread-safe.
  void Renew(TlsFiles files);

  // Access checks tokens, in each handler.
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override;
  // gRPC asks before each handshake.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config);

  const bool checks_clients_;
  std::mutex mutex_;
  // Guarded by `mutex_`: what gRPC has yet to fetch.
  std::optional<TlsFiles> renewed_;
};

}  // namespace driftgate
