#include "daemon/http/server.h"

#include <algorithm>
#include <future>
#include <limits>
#include <optional>
#include <set>

#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "daemon/net/acceptor.h"

namespace driftgate {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using TlsContext = std::shared_ptr<asio::ssl::context>;

constexpr auto kStopGrace = std::chrono::seconds(2);
constexpr size_t kReadBufferBytes = 32 << 10;
constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";

constexpr std::pair<std::string_view, std::string_view> kEveryReplysHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "object-src 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
    {"Referrer-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

// Null without a certificate.
absl::StatusOr<TlsContext> MakeTlsContext(const HttpCredentials& credentials) try {
  if (credentials.certificate.empty()) return TlsContext();
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX* native = context->native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(native, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // OpenSSL would ask at the terminal.
  context->set_password_callback([](size_t, auto) { return std::string(); });
  context->use_certificate_chain(asio::buffer(credentials.certificate));
  context->use_private_key(asio::buffer(credentials.key), asio::ssl::context::pem);
  if (SSL_CTX_check_private_key(native) != 1)
    return InvalidArgument("tls.key is not the key of tls.certificate");
  if (!credentials.client_ca.empty()) {
    context->add_certificate_authority(asio::buffer(credentials.client_ca));
    context->set_verify_mode(asio::ssl::verify_peer | asio::ssl::verify_fail_if_no_peer_cert);
    // Without a name for its sessions, OpenSSL fails a verified client that resumes one.
    constexpr unsigned char kName[] = "driftgate";
    SSL_CTX_set_session_id_context(native, kName, sizeof(kName));
  }
  return context;
} catch (const boost::system::system_error& error) {
  return InvalidArgument("the files that tls.* names cannot be used: {}", error.what());
}

class Connection;

// What a server shares with its connections. Only the I/O thread changes it.
struct Site {
  std::unique_ptr<const HttpHandler> handler;
  HttpLimits limits;
  bool stopping = false;
  std::set<Connection*> connections;
  // The work that these two hold owns the connections, so they are destroyed first.
  asio::io_context io{1};
  asio::thread_pool workers{limits.workers};
};

// One client's requests, in turn. It lives for as long as it has an operation under way, so a step
// that starts no other closes it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Site& site, tcp::socket socket, TlsContext context)
      : site_(site), tcp_(std::move(socket)), context_(std::move(context)) {
    site_.connections.insert(this);
  }
  ~Connection() { site_.connections.erase(this); }

  void Start() {
    if (!context_) return AwaitRequest();
    Begin(Stage::kWaiting);
    tls_.emplace(tcp_, *context_);
    tls_->async_handshake(asio::ssl::stream_base::server, Then(&Connection::AwaitRequest));
  }

  // Since when it has been of no use to anyone; the end of time while it serves a request.
  Clock::time_point idle_since() const {
    return stage_ == Stage::kWaiting ? stage_start_ : Clock::time_point::max();
  }

  void Close() {
    site_.connections.erase(this);
    tcp_.close();
  }

 private:
  enum class Stage : uint8_t { kWaiting, kServing };

  // A completion handler that takes the next step unless the operation failed.
  struct Continuation {
    void operator()(const error_code& error, size_t /*bytes*/ = 0) const {
      if (!error) (*self.*step)();
    }
    std::shared_ptr<Connection> self;
    void (Connection::*step)();
  };
  Continuation Then(void (Connection::*step)()) { return {shared_from_this(), step}; }

  template <typename Operation>
  void OnStream(Operation operation) {
    tls_ ? operation(*tls_) : operation(tcp_);
  }

  // Runs `work` on a worker, and then `step` here with its result.
  template <typename Work, typename Step>
  void Delegate(Work work, Step step) {
    Begin(Stage::kServing);
    asio::post(site_.workers, [self = shared_from_this(), work, step,
                               running = asio::make_work_guard(site_.io)]() mutable {
      auto result = work();
      asio::post(running.get_executor(),
                 [self = std::move(self), step, result = std::move(result)]() mutable {
                   (*self.*step)(std::move(result));
                 });
    });
  }

  void Begin(Stage stage) {
    stage_ = stage;
    stage_start_ = Clock::now();
    AllowTimeFor(0);
  }

  void AllowTimeFor(size_t bytes) {
    const std::chrono::milliseconds extra(bytes * 1000 / site_.limits.slowest_bytes_per_second);
    tcp_.expires_at(stage_start_ + site_.limits.patience + extra);
  }

  // Beast's own reading would not do: its header limit forgets the lines that it has consumed, and
  // a deadline could not follow a body's progress.
  void Receive(void (Connection::*step)()) {
    const auto space = buffer_.prepare(buffer_.max_size() - buffer_.size());
    OnStream([&](auto& stream) {
      stream.async_read_some(space, [this, next = Then(step)](const error_code& error, size_t n) {
        buffer_.commit(n);
        next(error);
      });
    });
  }

  // Gives the parser what has arrived. Wanting more is no error, while there is room for it.
  error_code Parse() {
    if (buffer_.size() == 0) return {};
    error_code error;
    const size_t used = parser_->put(buffer_.data(), error);
    buffer_.consume(used);
    parsed_bytes_ += used;
    const bool has_room = buffer_.size() < buffer_.max_size();
    return error == http::error::need_more && has_room ? error_code() : error;
  }

  void AwaitRequest() {
    if (site_.stopping) return;
    Begin(Stage::kWaiting);
    parsed_bytes_ = 0;
    parser_.emplace();
    parser_->header_limit(site_.limits.header_bytes);
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
    ReadHead();
  }

  void ReadHead() {
    const error_code error = Parse();
    if (error == http::error::header_limit || parsed_bytes_ > site_.limits.header_bytes)
      return Send(TooLarge(431, "the headers are", site_.limits.header_bytes));
    if (error) return Send(Malformed(error.message()));
    if (!parser_->is_header_done()) return Receive(&Connection::ReadHead);

    const auto& head = parser_->get();
    if (head.count(http::field::host) != 1 || head.count(http::field::origin) > 1 ||
        head.count(http::field::authorization) > 1) {
      return Send(Malformed("it needs one Host, and at most one Origin and one Authorization"));
    }
    if (head.count(http::field::transfer_encoding) > 0 && !parser_->chunked())
      return Send(Malformed("the only transfer encoding is chunked"));
    request_ = {.method = std::string(IsHead() ? "GET" : head.method_string()),
                .target = std::string(head.target()),
                .host = std::string(head[http::field::host]),
                .authorization = std::string(head[http::field::authorization]),
                .over_tls = tls_.has_value()};
    if (head.count(http::field::origin) > 0) request_.origin = head[http::field::origin];
    if (parser_->is_done()) return Answer();
    Delegate([this] { return site_.handler->Admit(request_); }, &Connection::StartBody);
  }

  void StartBody(std::variant<size_t, HttpReply> admission) {
    if (auto* refusal = std::get_if<HttpReply>(&admission)) return Send(std::move(*refusal));
    body_limit_ = std::get<size_t>(admission);
    if (parser_->content_length().value_or(0) > body_limit_)
      return Send(TooLarge(413, "the body is", body_limit_));
    Begin(Stage::kServing);
    parser_->body_limit(body_limit_);
    parser_->eager(true);
    if (!boost::beast::iequals(parser_->get()[http::field::expect], "100-continue"))
      return ReadBody();
    OnStream([&](auto& stream) {
      asio::async_write(stream, asio::buffer(kContinue), Then(&Connection::ReadBody));
    });
  }

  void ReadBody() {
    const error_code error = Parse();
    if (error == http::error::body_limit) return Send(TooLarge(413, "the body is", body_limit_));
    if (error) return Send(Malformed(error.message()));
    std::string& body = parser_->get().body();
    if (!parser_->is_done()) {
      AllowTimeFor(body.size());
      return Receive(&Connection::ReadBody);
    }
    request_.body = std::move(body);
    Answer();
  }

  void Answer() {
    Delegate([this] { return site_.handler->Answer(std::exchange(request_, {})); },
             &Connection::Send);
  }

  void Send(HttpReply reply) {
    Begin(Stage::kServing);
    AllowTimeFor(reply.body.size());
    response_.emplace();
    response_->result(reply.status);
    response_->set(http::field::content_type, reply.content_type);
    for (const auto& [name, value] : kEveryReplysHeaders) response_->set(name, value);
    for (const auto& [name, value] : reply.headers) response_->set(name, value);
    response_->content_length(reply.body.size());
    if (!IsHead()) response_->body() = std::move(reply.body);
    // After a request that was not read to its end, or not understood, the next cannot be found.
    response_->keep_alive(parser_->is_done() && parser_->keep_alive() && in_step_ &&
                          !site_.stopping);
    OnStream([&](auto& stream) {
      http::async_write(stream, *response_, Then(&Connection::FinishReply));
    });
  }

  void FinishReply() {
    if (std::exchange(response_, std::nullopt)->keep_alive()) return AwaitRequest();
    if (site_.stopping) return;
    error_code ignored;
    std::ignore = tcp_.socket().shutdown(tcp::socket::shutdown_send, ignored);
    Begin(Stage::kWaiting);
    Linger();
  }

  // Closing while a refused body is still coming would reset the connection, and lose the refusal.
  void Linger() {
    buffer_.clear();
    tcp_.async_read_some(buffer_.prepare(buffer_.max_size()), Then(&Connection::Linger));
  }

  bool IsHead() const { return parser_->get().method() == http::verb::head; }

  HttpReply Malformed(std::string_view cause) {
    in_step_ = false;
    return ErrorReply(InvalidArgument("the request is not valid HTTP: {}", cause));
  }

  HttpReply TooLarge(int status, std::string_view subject, size_t limit_bytes) {
    in_step_ = false;
    return ErrorReply(absl::ResourceExhaustedError(
                          fmt::format("{} over the limit of {} bytes", subject, limit_bytes)),
                      status);
  }

  Site& site_;
  boost::beast::tcp_stream tcp_;
  TlsContext context_;
  std::optional<asio::ssl::stream<boost::beast::tcp_stream&>> tls_;
  Stage stage_ = Stage::kWaiting;
  Clock::time_point stage_start_;
  boost::beast::flat_buffer buffer_{kReadBufferBytes};
  bool in_step_ = true;

  // Of the present request.
  std::optional<http::request_parser<http::string_body>> parser_;
  size_t parsed_bytes_ = 0;
  size_t body_limit_ = 0;
  HttpRequest request_;
  std::optional<http::response<http::string_body>> response_;
};

class BeastServer final : public HttpServer {
 public:
  // Throws if it cannot listen.
  BeastServer(const tcp::endpoint& endpoint, TlsContext tls,
              std::unique_ptr<const HttpHandler> handler, const HttpLimits& limits)
      : site_{std::move(handler), limits},
        has_tls_(tls != nullptr),
        tls_(std::move(tls)),
        acceptor_(site_.io, endpoint, std::bind_front(&BeastServer::Serve, this)) {
    running_ = std::async(std::launch::async, [this] { site_.io.run(); });
  }

  ~BeastServer() override {
    asio::post(site_.io, [this] {
      site_.stopping = true;
      acceptor_.Close();
      while (CloseIdlest()) continue;
    });
    running_.wait_for(kStopGrace);
    site_.io.stop();
    running_.wait();
  }

  tcp::endpoint endpoint() const override { return acceptor_.tcp_endpoint(); }
  absl::Status Check() override { return acceptor_.Check(); }

  absl::Status Renew(const HttpCredentials& credentials) override {
    ASSIGN_OR_RETURN(TlsContext tls, MakeTlsContext(credentials));
    if (has_tls_ != (tls != nullptr))
      return FailedPrecondition("turning TLS on or off needs a restart");
    const std::scoped_lock lock(mutex_);
    tls_ = std::move(tls);
    return absl::OkStatus();
  }

 private:
  void Serve(Acceptor::Protocol::socket accepted) {
    if (site_.connections.size() >= site_.limits.connections && !CloseIdlest()) return;
    tcp::socket socket(site_.io);
    error_code ignored;
    std::ignore = socket.assign(acceptor_.tcp_endpoint().protocol(), accepted.release(), ignored);
    std::ignore = socket.set_option(tcp::no_delay(true), ignored);
    const std::scoped_lock lock(mutex_);
    std::make_shared<Connection>(site_, std::move(socket), tls_)->Start();
  }

  bool CloseIdlest() {
    const auto idlest = std::ranges::min_element(site_.connections, {}, &Connection::idle_since);
    if (idlest == site_.connections.end() || (*idlest)->idle_since() == Clock::time_point::max())
      return false;
    (*idlest)->Close();
    return true;
  }

  Site site_;
  const bool has_tls_;
  std::mutex mutex_;
  // Guarded by `mutex_`.
  TlsContext tls_;
  Acceptor acceptor_;
  std::future<void> running_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const tcp::endpoint& endpoint, const HttpCredentials& credentials,
    std::unique_ptr<const HttpHandler> handler, const HttpLimits& limits) {
  ASSIGN_OR_RETURN(TlsContext tls, MakeTlsContext(credentials));
  try {
    return std::make_unique<BeastServer>(endpoint, std::move(tls), std::move(handler), limits);
  } catch (const boost::system::system_error& error) {
    return FailedPrecondition("http.listen: cannot listen on port {} of {}: {}; choose another",
                              endpoint.port(), endpoint.address().to_string(),
                              error.code().message());
  }
}

}  // namespace driftgate
