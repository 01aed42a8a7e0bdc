#include "daemon/api/grpc_server.h"

#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>

#include <grpcpp/grpcpp.h>
#include <grpcpp/security/tls_credentials_options.h>

#include "daemon/api/rpc.h"
#include "lib/base/file.h"

namespace driftgate {
namespace {

constexpr auto kShutdownGrace = std::chrono::seconds(2);
// Each open call or stream holds one. Calls beyond them fail with RESOURCE_EXHAUSTED.
constexpr int kMaxRpcThreads = Access::kMaxTokenStreams + Access::kMaxSocketStreams + 64;
// A client that has vanished is dropped within twice this.
constexpr int kKeepaliveMs = 30'000;
constexpr int kHandshakeMs = 10'000;
constexpr int kCertificateRefreshSeconds = 5;

std::shared_ptr<grpc::ServerCredentials> TcpCredentials(const TlsOptions& tls) {
  if (tls.certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          tls.key, tls.certificate, tls.client_ca, kCertificateRefreshSeconds));
  options.watch_identity_key_cert_pairs();
  if (!tls.client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

void SetServerLimits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxRpcThreads));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxRpcThreads);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
}

}  // namespace

absl::StatusOr<ApiAddresses> ApiAddresses::Of(const Settings& settings) {
  const DaemonOptions& options = settings.daemon;
  if (options.state_dir.empty()) return InvalidArgument("state_dir is empty");
  ApiAddresses addresses;
  std::string path = options.state_dir + "/api.sock";
  if (options.listen.starts_with("unix:")) {
    path = options.listen.substr(std::string_view("unix:").size());
  } else if (options.listen.find(':') != std::string::npos) {
    ASSIGN_OR_RETURN(addresses.tcp,
                     ParseListenAddress("listen", options.listen, settings.service.tls));
  } else if (!options.listen.empty()) {
    path = options.listen;
  }
  if (path.empty()) return InvalidArgument("listen names no path; give unix:PATH");
  addresses.socket_path = std::filesystem::absolute(path).lexically_normal();
  if (addresses.socket_path.size() >= sizeof(sockaddr_un::sun_path)) {
    return InvalidArgument(
        "the socket path {} is over the limit of {} bytes; give a shorter one with --listen",
        Printable(addresses.socket_path), sizeof(sockaddr_un::sun_path) - 1);
  }
  return addresses;
}

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const ApiAddresses& addresses,
                                                              const TlsOptions& tls,
                                                              const Backend& backend,
                                                              SourceHealth& clients) {
  std::unique_ptr<GrpcServer> server(new GrpcServer);
  auto& services = server->services_;
  for (const auto make : {MakeAdminService, MakeAlertService, MakeIncidentService, MakeLabelService,
                          MakeModelService})
    services.push_back(make(backend));
  services.push_back(MakeFlowService(backend, clients));

  grpc::ServerBuilder builder;
  SetServerLimits(builder);
  for (const auto& service : services) builder.RegisterService(service.get());
  const std::string& socket = addresses.socket_path;
  int socket_bound = 0;
  int port = 0;
  builder.AddListeningPort(UnixAddress(socket), grpc::InsecureServerCredentials(), &socket_bound);
  if (addresses.tcp) builder.AddListeningPort(ToString(*addresses.tcp), TcpCredentials(tls), &port);
  server->server_ = builder.BuildAndStart();
  if (socket_bound == 0)
    return FailedPrecondition("cannot listen on {}; is another file there?", Printable(socket));
  if (!server->server_) {
    return FailedPrecondition(
        "cannot listen on {}; is the port in use, or the address another host's?",
        addresses.tcp ? ToString(*addresses.tcp) : Printable(socket));
  }
  if (chmod(socket.c_str(), 0660) != 0) return FileError("set the mode of", socket);
  if (addresses.tcp)
    server->tcp_address_ = ToString({addresses.tcp->address(), static_cast<uint16_t>(port)});
  return server;
}

GrpcServer::~GrpcServer() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

std::shared_ptr<grpc::Channel> GrpcServer::InProcessChannel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return server_->InProcessChannel(arguments);
}

}  // namespace driftgate
