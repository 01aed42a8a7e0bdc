#include "daemon/api/listeners.h"

#include <spdlog/spdlog.h>

#include "daemon/api/rpc.h"
#include "daemon/http/gateway.h"
#include "daemon/http/same_site.h"
#include "daemon/net/acceptor.h"

namespace driftgate {
namespace {

absl::StatusOr<boost::asio::ip::tcp::endpoint> HttpEndpoint(const ServiceOptions& options) {
  return ParseListenAddress("http.listen", options.http.listen, options.tls);
}

HttpCredentials ForHttp(const TlsFiles& files) {
  return {files.certificate, files.key, files.client_ca};
}

}  // namespace

absl::Status Listeners::CheckSettings(const Settings& settings) {
  const ServiceOptions& options = settings.service;
  RETURN_IF_ERROR(ApiAddresses::Of(settings).status());
  RETURN_IF_ERROR(LoadTls(options.tls).status());
  RETURN_IF_ERROR(CheckHostNames(options.http.hosts));
  return options.http.listen.empty() ? absl::OkStatus() : HttpEndpoint(options).status();
}

absl::StatusOr<std::unique_ptr<Listeners>> Listeners::Start(const ApiAddresses& addresses,
                                                            const ServiceOptions& options,
                                                            const Backend& backend,
                                                            SourceHealth& clients) {
  std::unique_ptr<Listeners> self(new Listeners);
  self->tls_ = options.tls;
  ASSIGN_OR_RETURN(self->tls_files_, LoadTls(options.tls));
  ASSIGN_OR_RETURN(self->grpc_, GrpcServer::Start(addresses, self->tls_files_, backend, clients));
  if (addresses.tcp) spdlog::info("the gRPC API is at {}", self->grpc_address());
  if (!options.http.listen.empty()) RETURN_IF_ERROR(self->StartHttp(options, backend.access));
  return self;
}

absl::Status Listeners::StartHttp(const ServiceOptions& options, Access& access) {
  ASSIGN_OR_RETURN(const auto endpoint, HttpEndpoint(options));
  const auto permits = [&access](std::string_view authorization, std::string_view rpc) {
    return access.Permits({.authorization = authorization}, rpc);
  };
  auto gateway = MakeGateway(grpc_->InProcessChannel(), {.hosts = options.http.hosts,
                                                         .json_bytes = kMaxMessageBytes,
                                                         .upload_bytes = kMaxBundleBytes,
                                                         .permits = permits});
  ASSIGN_OR_RETURN(http_, HttpServer::Start(endpoint, ForHttp(tls_files_), std::move(gateway),
                                            {.connections = ConnectionLimit()}));
  spdlog::info("the console and the HTTP API are at {}://{}/",
               tls_.certificate.empty() ? "http" : "https", http_address());
  return absl::OkStatus();
}

void Listeners::RenewCertificate() {
  const absl::Status renewal = TakeRenewedFiles();
  if (std::exchange(renewal_, renewal) != renewal && !renewal.ok())
    spdlog::error("the API keeps its certificate: {}", MessageOf(renewal));
}

absl::Status Listeners::TakeRenewedFiles() {
  ASSIGN_OR_RETURN(TlsFiles files, LoadTls(tls_));
  if (files == tls_files_) return absl::OkStatus();
  if (http_) RETURN_IF_ERROR(http_->Renew(ForHttp(files)));
  grpc_->Renew(files);
  tls_files_ = std::move(files);
  spdlog::info("the API has taken its renewed TLS files");
  return absl::OkStatus();
}

absl::Status Listeners::Check() {
  RETURN_IF_ERROR(grpc_->Check());
  return http_ ? At("the HTTP listener", http_->Check()) : absl::OkStatus();
}

}  // namespace driftgate
