#include "daemon/api/http_listener.h"

#include <spdlog/spdlog.h>

#include "daemon/api/listening.h"
#include "daemon/api/rpc.h"
#include "daemon/http/gateway.h"
#include "daemon/http/same_site.h"

namespace driftgate {
namespace {

absl::StatusOr<boost::asio::ip::tcp::endpoint> HttpEndpoint(const ServiceOptions& options) {
  return ParseListenAddress("http.listen", options.http.listen, options.tls);
}

absl::StatusOr<HttpCredentials> LoadHttpCredentials(const TlsOptions& tls) {
  ASSIGN_OR_RETURN(const TlsFiles files, LoadTls(tls));
  return HttpCredentials{files.certificate, files.key, files.client_ca};
}

}  // namespace

absl::Status CheckHttpSettings(const ServiceOptions& options) {
  RETURN_IF_ERROR(CheckHostNames(options.http.hosts));
  return options.http.listen.empty() ? absl::OkStatus() : HttpEndpoint(options).status();
}

absl::StatusOr<std::unique_ptr<HttpServer>> StartHttp(const ServiceOptions& options,
                                                      std::shared_ptr<grpc::Channel> api,
                                                      Access& access) {
  if (options.http.listen.empty()) return nullptr;
  ASSIGN_OR_RETURN(const auto endpoint, HttpEndpoint(options));
  ASSIGN_OR_RETURN(const HttpCredentials credentials, LoadHttpCredentials(options.tls));
  const auto permits = [&access](std::string_view authorization, std::string_view rpc) {
    return access.Permits({.authorization = authorization}, rpc);
  };
  auto gateway = MakeGateway(std::move(api), {.hosts = options.http.hosts,
                                              .json_bytes = kMaxMessageBytes,
                                              .upload_bytes = kMaxBundleBytes,
                                              .permits = permits});
  ASSIGN_OR_RETURN(auto server, HttpServer::Start(endpoint, credentials, std::move(gateway)));
  spdlog::info("the console and the HTTP API are at {}://{}/",
               credentials.certificate.empty() ? "http" : "https", ToString(server->endpoint()));
  return server;
}

void RenewHttpCertificate(const TlsOptions& tls, HttpServer& server) {
  const absl::StatusOr<HttpCredentials> credentials = LoadHttpCredentials(tls);
  const absl::Status renewed = credentials.ok() ? server.Renew(*credentials) : credentials.status();
  if (!renewed.ok()) spdlog::error("the HTTP server keeps its certificate: {}", MessageOf(renewed));
}

}  // namespace driftgate
