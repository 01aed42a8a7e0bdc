#include "daemon/api/grpc_server.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

#include <grpcpp/grpcpp.h>
#include <grpcpp/server_posix.h>
#include <boost/asio/local/stream_protocol.hpp>

#include "daemon/api/flow_streams.h"
#include "daemon/api/grpc_tls.h"
#include "daemon/api/rpc.h"
#include "lib/base/file.h"

namespace driftgate {
namespace {

constexpr auto kShutdownGrace = std::chrono::seconds(2);
// Each open call or stream holds one. Calls beyond them fail with RESOURCE_EXHAUSTED.
constexpr int kMaxRpcThreads = Access::kMaxTokenStreams + Access::kMaxSocketStreams + 64;
constexpr int kMaxReflectionStreams = 16;
// Of messages on their way in. Near it gRPC slows clients down, and then cancels calls.
constexpr size_t kMaxBufferBytes = 1 << 30;
// A client that has vanished is dropped within twice this.
constexpr int kKeepaliveMs = 30'000;
constexpr int kHandshakeMs = 10'000;
// A connection without a call is closed within twice this. A client opens another when it needs
// one.
constexpr int kIdleMs = 140'000;

// Reflection needs no token, and each of its streams holds a thread for as long as the client
// likes. This cancels those beyond a few, so that strangers cannot take all threads.
class ReflectionLimit final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    if (call->method() == nullptr ||
        !std::string_view(call->method()).starts_with("/grpc.reflection."))
      return nullptr;
    return new Stream(open_, *call->server_context());  // gRPC owns it.
  }

 private:
  class Stream final : public grpc::experimental::Interceptor {
   public:
    Stream(std::atomic<int>& open, grpc::ServerContextBase& context)
        : open_(open), context_(context), too_many_(++open > kMaxReflectionStreams) {}
    ~Stream() override { --open_; }

    void Intercept(grpc::experimental::InterceptorBatchMethods* step) override {
      using enum grpc::experimental::InterceptionHookPoints;
      if (too_many_ && step->QueryInterceptionHookPoint(POST_RECV_INITIAL_METADATA))
        context_.TryCancel();
      step->Proceed();
    }

   private:
    std::atomic<int>& open_;
    grpc::ServerContextBase& context_;
    const bool too_many_;
  };

  std::atomic<int> open_ = 0;
};

void SetServerLimits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxRpcThreads).Resize(kMaxBufferBytes));
  // gRPC 1.51 inflates a message before it checks its size, and before any token is seen: 4 MiB of
  // gzip can take 4 GiB.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleMs);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxRpcThreads);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // By default a client is dropped for pinging more often than once in five minutes.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> interceptors;
  interceptors.push_back(std::make_unique<ReflectionLimit>());
  builder.experimental().SetInterceptorCreators(std::move(interceptors));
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

GrpcServer::GrpcServer(Access& access) : access_(access) {}

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const ApiAddresses& addresses,
                                                              const TlsFiles& tls,
                                                              const Backend& backend,
                                                              SourceHealth& clients) {
  std::unique_ptr<GrpcServer> server(new GrpcServer(backend.access));
  auto& services = server->services_;
  for (const auto make : {MakeAdminService, MakeAlertService, MakeAnalystService, MakeAnswerService,
                          MakeHistoryService, MakeIncidentService, MakeIndicatorService,
                          MakeLabelService, MakeModelService})
    services.push_back(make(backend));

  grpc::ServerBuilder builder;
  SetServerLimits(builder);
  for (const auto& service : services) builder.RegisterService(service.get());
  server->flow_streams_ =
      std::make_unique<FlowStreams>(builder, backend.access, MakeFlowHandler(backend, clients));
  if (!tls.certificate.empty()) server->tls_ = std::make_shared<GrpcTls>(tls);
  server->tcp_entry_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      server->tls_ ? server->tls_ : grpc::InsecureServerCredentials());
  server->server_ = builder.BuildAndStart();
  if (!server->server_) return absl::InternalError("gRPC could not start its server");
  server->flow_streams_->Start();

  RETURN_IF_ERROR(server->ListenOnSocket(addresses.socket_path));
  if (addresses.tcp) RETURN_IF_ERROR(server->ListenOverTcp(*addresses.tcp));
  server->accepting_ = std::jthread([&io = server->io_] { io.run(); });
  return server;
}

GrpcServer::~GrpcServer() {
  io_.stop();
  if (accepting_.joinable()) accepting_.join();
  if (socket_) unlink(socket_path_.c_str());
  socket_.reset();
  tcp_.reset();
  if (server_) server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  if (flow_streams_) flow_streams_->Drain();
}

absl::Status GrpcServer::ListenOnSocket(const std::string& path) try {
  socket_path_ = path;
  // A daemon that was killed left it.
  if (std::error_code unknown; std::filesystem::is_socket(path, unknown)) unlink(path.c_str());
  socket_.emplace(io_, boost::asio::local::stream_protocol::endpoint(path),
                  std::bind_front(&GrpcServer::TakeFromSocket, this));
  return chmod(path.c_str(), 0660) == 0 ? absl::OkStatus() : FileError("set the mode of", path);
} catch (const boost::system::system_error& error) {
  return FailedPrecondition("cannot listen on {}; is another file there? ({})", Printable(path),
                            error.code().message());
}

absl::Status GrpcServer::ListenOverTcp(const boost::asio::ip::tcp::endpoint& endpoint) try {
  tcp_.emplace(io_, endpoint, std::bind_front(&GrpcServer::TakeFromTcp, this));
  return absl::OkStatus();
} catch (const boost::system::system_error& error) {
  return FailedPrecondition(
      "cannot listen on {}; is the port in use, or the address another host's? ({})",
      ToString(endpoint), error.code().message());
}

void GrpcServer::TakeFromSocket(Acceptor::Protocol::socket socket) {
  const int descriptor = socket.native_handle();
  boost::system::error_code error;
  if (socket.non_blocking(true, error) ||
      !access_.connections(true).Add(descriptor, std::to_string(descriptor), ConnectionLimit() / 2))
    return;
  grpc::AddInsecureChannelFromFd(server_.get(), socket.release());
}

void GrpcServer::TakeFromTcp(Acceptor::Protocol::socket accepted) {
  namespace ip = boost::asio::ip;
  ip::tcp::socket socket(io_);
  boost::system::error_code error;
  if (socket.assign(tcp_->tcp_endpoint().protocol(), accepted.release(), error) ||
      socket.non_blocking(true, error) || socket.set_option(ip::tcp::no_delay(true), error))
    return;
  ip::tcp::endpoint peer = socket.remote_endpoint(error);
  if (error) return;
  // As gRPC names it.
  if (peer.address().is_v6() && peer.address().to_v6().is_v4_mapped())
    peer.address(ip::make_address_v4(ip::v4_mapped, peer.address().to_v6()));
  if (!access_.connections(false).Add(socket.native_handle(), ToString(peer), ConnectionLimit()))
    return;
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
  connection.fd = socket.release();
  tcp_entry_->HandleNewConnection(&connection);
}

void GrpcServer::Renew(const TlsFiles& tls) { tls_->Renew(tls); }

absl::Status GrpcServer::Check() {
  const std::string name = "the socket " + Printable(socket_path_);
  if (std::error_code unknown; !std::filesystem::is_socket(socket_path_, unknown))
    return absl::UnavailableError(name + " has been removed");
  RETURN_IF_ERROR(At(name, socket_->Check()));
  return tcp_ ? At("the gRPC listener", tcp_->Check()) : absl::OkStatus();
}

std::shared_ptr<grpc::Channel> GrpcServer::InProcessChannel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return server_->InProcessChannel(arguments);
}

}  // namespace driftgate
