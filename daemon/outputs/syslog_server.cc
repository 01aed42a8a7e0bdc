// Syslog over TCP (RFC 6587) and TLS (RFC 5425). Neither acknowledges a message, and what is
// written to a connection whose server has gone is lost without an error. So each message has a
// connection of its own, and counts as delivered once the server has read to the end and closed it
// in turn.
#include <linux/sockios.h>
#include <netdb.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "daemon/outputs/destination.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

absl::Status SyslogError(std::string_view doing, std::string_view why) {
  return absl::UnavailableError(fmt::format("cannot {}: {}", doing, why));
}

absl::Status SyslogError(std::string_view doing, int number) {
  return SyslogError(doing, std::generic_category().message(number));
}

std::string OpenSslReason() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "the server closed the connection";
}

// All of its calls together take at most Destination::kTimeLimit, besides the name's lookup.
class SyslogConnection {
 public:
  explicit SyslogConnection(const Destination& owner) : owner_(owner) {}
  SyslogConnection(const SyslogConnection&) = delete;
  SyslogConnection& operator=(const SyslogConnection&) = delete;
  ~SyslogConnection() {
    if (socket_ >= 0) close(socket_);
  }

  absl::Status Open(const Receiver& receiver) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int error =
        getaddrinfo(receiver.host.c_str(), std::to_string(receiver.port).c_str(), &hints, &found);
    if (error != 0) return SyslogError("look up " + receiver.host, gai_strerror(error));
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(found, freeaddrinfo);
    const Clock::time_point end = Clock::now() + Destination::kTimeLimit;
    absl::Status connected;
    for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
      // An address that never answers leaves time for the next.
      deadline_ = address->ai_next == nullptr ? end : Clock::now() + (end - Clock::now()) / 2;
      connected = Connect(*address);
      if (connected.ok()) break;
    }
    deadline_ = end;
    return connected.ok() && receiver.tls ? StartTls(receiver) : connected;
  }

  absl::Status Send(std::string_view bytes) {
    while (!bytes.empty()) {
      size_t sent = 0;
      if (tls_) {
        RETURN_IF_ERROR(Tls(
            "send", [&] { return SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &sent); }));
      } else {
        RETURN_IF_ERROR(Await("send", POLLOUT));
        const ssize_t result = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (result < 0 && errno != EAGAIN) return SyslogError("send", errno);
        sent = result < 0 ? 0 : result;
      }
      bytes.remove_prefix(sent);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    constexpr std::string_view kDoing = "confirm delivery";
    if (tls_) RETURN_IF_ERROR(Tls(kDoing, [&] { return SSL_shutdown(tls_.get()) < 0 ? -1 : 1; }));
    shutdown(socket_, SHUT_WR);
    std::array<char, 512> ignored{};
    for (bool ended = false; !ended;) {
      RETURN_IF_ERROR(Await(kDoing, POLLIN));
      if (tls_) {
        // Under TLS 1.3, only now does a server say that it wants another certificate.
        RETURN_IF_ERROR(Tls(kDoing, [&] {
          const int result = SSL_read(tls_.get(), ignored.data(), ignored.size());
          ended = SSL_get_error(tls_.get(), result) == SSL_ERROR_ZERO_RETURN;
          return ended ? 1 : result;
        }));
        continue;
      }
      const ssize_t result = recv(socket_, ignored.data(), ignored.size(), 0);
      if (result < 0 && errno != EAGAIN) return SyslogError(kDoing, errno);
      ended = result == 0;
    }
    // A server that hung up before the message came answers it with a reset, and never takes it.
    // The one byte that may be left is the end of the stream.
    for (int unsent = 0; ioctl(socket_, SIOCOUTQ, &unsent) == 0 && unsent > 1;) {
      RETURN_IF_ERROR(PendingError(kDoing));
      RETURN_IF_ERROR(InTime(kDoing));
      poll(nullptr, 0, 10);
    }
    return absl::OkStatus();
  }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status InTime(std::string_view doing) const {
    if (!owner_.cancelled() && Clock::now() < deadline_) return absl::OkStatus();
    return SyslogError(doing, "the server does not answer");
  }

  absl::Status Await(std::string_view doing, int16_t events) const {
    pollfd ready{socket_, events, 0};
    while (true) {
      RETURN_IF_ERROR(InTime(doing));
      if (poll(&ready, 1, 100) > 0) return absl::OkStatus();
    }
  }

  absl::Status PendingError(std::string_view doing) const {
    int error = 0;
    socklen_t size = sizeof(error);
    getsockopt(socket_, SOL_SOCKET, SO_ERROR, &error, &size);
    return error == 0 ? absl::OkStatus() : SyslogError(doing, error);
  }

  absl::Status Connect(const addrinfo& address) {
    if (socket_ >= 0) close(socket_);
    socket_ = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (socket_ < 0 ||
        (connect(socket_, address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS))
      return SyslogError("connect", errno);
    RETURN_IF_ERROR(Await("connect", POLLOUT));
    return PendingError("connect");
  }

  // Repeats an OpenSSL call until it returns more than 0.
  template <typename Call>
  absl::Status Tls(std::string_view doing, Call call) {
    while (true) {
      ERR_clear_error();
      errno = 0;
      const int result = call();
      if (result > 0) return absl::OkStatus();
      const int error = SSL_get_error(tls_.get(), result);
      if (error == SSL_ERROR_SYSCALL && errno != 0) return SyslogError(doing, errno);
      if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
        return SyslogError(doing, OpenSslReason());
      RETURN_IF_ERROR(Await(doing, error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT));
    }
  }

  absl::Status StartTls(const Receiver& receiver) {
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owned(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
    SSL_CTX* const context = owned.get();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    // The server sends nothing that could be cut short.
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    if (receiver.ca.empty()) {
      SSL_CTX_set_default_verify_paths(context);
    } else if (SSL_CTX_load_verify_file(context, receiver.ca.c_str()) != 1) {
      return SyslogError("use " + Printable(receiver.ca), OpenSslReason());
    }
    if (!receiver.cert.empty()) {
      if (SSL_CTX_use_certificate_chain_file(context, receiver.cert.c_str()) != 1)
        return SyslogError("use " + Printable(receiver.cert), OpenSslReason());
      if (SSL_CTX_use_PrivateKey_file(context, receiver.key.c_str(), SSL_FILETYPE_PEM) != 1)
        return SyslogError("use " + Printable(receiver.key), OpenSslReason());
    }
    tls_.reset(SSL_new(context));
    SSL_set_fd(tls_.get(), socket_);
    const char* const host = receiver.host.c_str();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host) != 1) {
      if (SSL_set1_host(tls_.get(), host) != 1) return SyslogError("start TLS", OpenSslReason());
      SSL_set_tlsext_host_name(tls_.get(), host);
    }
    absl::Status started = Tls("start TLS", [&] { return SSL_connect(tls_.get()); });
    const long verdict = SSL_get_verify_result(tls_.get());
    if (verdict == X509_V_OK) return started;
    return SyslogError("trust its certificate",
                       fmt::format("{}; check the name in the URL, and ca=FILE after it",
                                   X509_verify_cert_error_string(verdict)));
  }

  const Destination& owner_;
  Clock::time_point deadline_;
  int socket_ = -1;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

class SyslogServer final : public Destination {
 public:
  explicit SyslogServer(Receiver receiver) : receiver_(std::move(receiver)) {}

  absl::Status Open() override { return Write(""); }

  absl::Status Write(std::string_view message) override {
    SyslogConnection connection(*this);
    RETURN_IF_ERROR(connection.Open(receiver_));
    RETURN_IF_ERROR(connection.Send(message));
    return connection.Finish();
  }

 private:
  const Receiver receiver_;
};

}  // namespace

std::unique_ptr<Destination> SyslogDestination(Receiver receiver) {
  return std::make_unique<SyslogServer>(std::move(receiver));
}

}  // namespace driftgate
