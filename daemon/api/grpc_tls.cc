#include "daemon/api/grpc_tls.h"

#include <utility>

namespace driftgate {

GrpcTls::GrpcTls(TlsFiles files)
    : checks_clients_(!files.client_ca.empty()), renewed_(std::move(files)) {}

void GrpcTls::Renew(TlsFiles files) {
  const std::lock_guard lock(mutex_);
  renewed_ = std::move(files);
}

int GrpcTls::AddPortToServer(const std::string& address, grpc_server* server) {
  grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
      grpc_ssl_server_credentials_create_options_using_config_fetcher(
          checks_clients_ ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                          : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
          &GrpcTls::Fetch, this));
  const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
  grpc_server_credentials_release(credentials);
  return port;
}

grpc_ssl_certificate_config_reload_status GrpcTls::Fetch(
    void* self, grpc_ssl_server_certificate_config** config) {
  GrpcTls& tls = *static_cast<GrpcTls*>(self);
  const std::lock_guard lock(tls.mutex_);
  const std::optional<TlsFiles> files = std::exchange(tls.renewed_, std::nullopt);
  if (!files) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  const grpc_ssl_pem_key_cert_pair pair{files->key.c_str(), files->certificate.c_str()};
  // gRPC aborts without an authority, even if it asks no client for a certificate.
  const std::string& authority = tls.checks_clients_ ? files->client_ca : files->certificate;
  *config = grpc_ssl_server_certificate_config_create(authority.c_str(), &pair, 1);
  return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
}

}  // namespace driftgate
