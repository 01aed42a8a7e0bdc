#include "daemon/api/listening.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/flow/address.h"

namespace driftgate {
namespace {

constexpr size_t kMaxPemBytes = 1 << 20;

// Null if `pem` holds no such thing. A key that needs a passphrase is not asked about.
template <auto Read, auto Free>
auto ReadPem(const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  auto* object = Read(text.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr);
  return std::unique_ptr<std::remove_pointer_t<decltype(object)>, decltype(Free)>(object, Free);
}

absl::StatusOr<std::string> LoadCertificates(std::string_view key, const std::string& path) {
  ASSIGN_OR_RETURN(std::string pem, At(key, ReadFile(path, kMaxPemBytes)));
  if (ReadPem<PEM_read_bio_X509, X509_free>(pem)) return pem;
  return InvalidArgument("{}: {} holds no certificate in PEM", key, Printable(path));
}

}  // namespace

absl::StatusOr<boost::asio::ip::tcp::endpoint> ParseListenAddress(std::string_view key,
                                                                  const std::string& text,
                                                                  const TlsOptions& tls) {
  const std::optional<SocketAddress> parsed = SocketAddress::Parse(text);
  if (!parsed) {
    return InvalidArgument(
        "{}: {} is not an address and a port, such as 127.0.0.1:8440 or [::]:8440", key,
        Quote(text));
  }
  if (!parsed->ip.is_loopback() && tls.certificate.empty()) {
    return InvalidArgument(
        "{}: {} is not a loopback address, so it needs TLS; set tls.certificate and tls.key", key,
        Quote(text));
  }
  return boost::asio::ip::tcp::endpoint(boost::asio::ip::make_address(parsed->ip.ToString()),
                                        parsed->port);
}

std::string ToString(const boost::asio::ip::tcp::endpoint& address) {
  const std::string ip = address.address().to_string();
  return fmt::format("{}:{}", address.address().is_v6() ? "[" + ip + "]" : ip, address.port());
}

absl::StatusOr<TlsFiles> LoadTls(const TlsOptions& options) {
  TlsFiles files;
  if (options.certificate.empty() && options.key.empty() && options.client_ca.empty()) return files;
  if (options.certificate.empty() || options.key.empty())
    return InvalidArgument("TLS needs both tls.certificate and tls.key");
  ASSIGN_OR_RETURN(files.certificate, LoadCertificates("tls.certificate", options.certificate));
  ASSIGN_OR_RETURN(files.key, At("tls.key", ReadFile(options.key, kMaxPemBytes)));
  const auto key = ReadPem<PEM_read_bio_PrivateKey, EVP_PKEY_free>(files.key);
  if (!key) {
    return InvalidArgument("tls.key: {} holds no private key in PEM, or one with a passphrase",
                           Printable(options.key));
  }
  const auto certificate = ReadPem<PEM_read_bio_X509, X509_free>(files.certificate);
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return InvalidArgument("tls.key: {} is not the key of {}", Printable(options.key),
                           Printable(options.certificate));
  }
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> trial(SSL_CTX_new(TLS_server_method()),
                                                                SSL_CTX_free);
  ERR_clear_error();
  if (SSL_CTX_use_certificate(trial.get(), certificate.get()) != 1) {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    return InvalidArgument("tls.certificate: OpenSSL refuses {}: {}",
                           Printable(options.certificate),
                           reason != nullptr ? reason : "it gives no reason");
  }
  if (!options.client_ca.empty()) {
    ASSIGN_OR_RETURN(files.client_ca, LoadCertificates("tls.client_ca", options.client_ca));
  }
  return files;
}

}  // namespace driftgate
