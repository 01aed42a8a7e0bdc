#include "lib/fleet/nats_tls.h"

#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

thread_local HandshakeGuard* this_threads_guard = nullptr;

}  // namespace

absl::StatusOr<std::shared_ptr<X509_STORE>> LoadAuthorities(const std::string& path) {
  if (path.empty()) return nullptr;
  if (access(path.c_str(), R_OK) != 0) return FileError("read", path);
  std::shared_ptr<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  if (X509_STORE_load_file(store.get(), path.c_str()) == 1) return store;
  ERR_clear_error();
  return InvalidArgument("{} holds no certificate in PEM", Printable(path));
}

HandshakeGuard::HandshakeGuard(std::shared_ptr<X509_STORE> authorities,
                               std::chrono::milliseconds limit, std::stop_token stop)
    : authorities_(std::move(authorities)), limit_(limit), stop_(std::move(stop)) {
  static const int hook = SSL_get_ex_new_index(0, nullptr, OnNewConnection, nullptr, nullptr);
  Require(hook >= 0, "OpenSSL tells of new connections");
  this_threads_guard = this;
}

HandshakeGuard::~HandshakeGuard() { this_threads_guard = nullptr; }

void HandshakeGuard::OnNewConnection(void* connection, void*, CRYPTO_EX_DATA*, int, long, void*) {
  if (this_threads_guard != nullptr)
    SSL_set_info_callback(static_cast<SSL*>(connection), OnProgress);
}

void HandshakeGuard::OnProgress(const SSL* connection, int event, int) {
  if (this_threads_guard == nullptr) return;
  if (event == SSL_CB_HANDSHAKE_START) this_threads_guard->Begin(const_cast<SSL*>(connection));
  if (event == SSL_CB_HANDSHAKE_DONE) this_threads_guard->timer_ = {};
}

void HandshakeGuard::Begin(SSL* connection) {
  if (authorities_) SSL_set1_verify_cert_store(connection, authorities_.get());
  // A copy, as libnats closes its own when the handshake fails.
  timer_ = std::jthread([this, socket = dup(SSL_get_fd(connection))](const std::stop_token& done) {
    std::stop_source wake;
    const std::stop_callback on_done(done, [&] { wake.request_stop(); });
    const std::stop_callback on_stop(stop_, [&] { wake.request_stop(); });
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, wake.get_token(), limit_, [] { return false; });
    timed_out_ = !wake.stop_requested();
    if (!done.stop_requested()) shutdown(socket, SHUT_RDWR);
    close(socket);
  });
}

}  // namespace driftgate
