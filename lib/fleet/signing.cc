#include "lib/fleet/signing.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "lib/base/codec.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

// Format 2 has a suppression of one kind, which a reader of format 1 would take for one of all.
constexpr uint32_t kOrderFormat = 2;
constexpr const char* kAlgorithm = "ed25519";
constexpr size_t kMaxKeyFileBytes = 64 << 10;
constexpr size_t kPublicKeyBytes = 32;
constexpr size_t kSignatureBytes = 64;

using Key = std::shared_ptr<EVP_PKEY>;
using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;
using DigestContext = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;

const unsigned char* Unsigned(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* Unsigned(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

absl::StatusOr<Key> ParseKey(std::string_view pem, decltype(PEM_read_bio_PUBKEY) read,
                             std::string_view what) {
  const Bio bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // Without a callback, OpenSSL would ask the terminal for a passphrase.
  Key key(
      read(bio.get(), nullptr, [](char*, int, int, void*) { return 0; }, nullptr), EVP_PKEY_free);
  if (key && EVP_PKEY_is_a(key.get(), "ED25519") == 1) return key;
  return InvalidArgument("it is not an {} key in PEM; `driftgate fleet keygen` makes a pair", what);
}

template <typename Write>
std::string PemOf(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  Require(write(bio.get()) == 1, "a key can be written to memory");
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(bio.get(), &data));
  return {data, size};
}

std::string IdOf(const Key& key) {
  std::string raw(kPublicKeyBytes, 0);
  size_t size = raw.size();
  Require(EVP_PKEY_get_raw_public_key(key.get(), Unsigned(raw), &size) == 1, "the key is Ed25519");
  return absl::BytesToHexString(Sha256(raw).substr(0, 8));
}

std::string SignedText(const internal::SignedOrder& envelope) {
  return fmt::format("driftgate order {}\n{}", envelope.format_version(), envelope.order());
}

}  // namespace

absl::StatusOr<KeyPair> KeyPair::Generate() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  if (!key) return absl::InternalError("OpenSSL made no key");
  return KeyPair{PemOf([&](BIO* bio) {
                   return PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr,
                                                   nullptr);
                 }),
                 PemOf([&](BIO* bio) { return PEM_write_bio_PUBKEY(bio, key.get()); })};
}

absl::StatusOr<SigningKey> SigningKey::Load(const std::string& path) {
  if (path.empty())
    return InvalidArgument("a coordinator needs one; `driftgate fleet keygen` makes a pair");
  ASSIGN_OR_RETURN(const std::string pem, ReadFile(path, kMaxKeyFileBytes));
  return At(Printable(path), FromPem(pem));
}

absl::StatusOr<SigningKey> SigningKey::FromPem(std::string_view pem) {
  SigningKey key;
  ASSIGN_OR_RETURN(key.key_, ParseKey(pem, PEM_read_bio_PrivateKey, "unencrypted Ed25519 private"));
  return key;
}

std::string SigningKey::PublicPem() const {
  return PemOf([&](BIO* bio) { return PEM_write_bio_PUBKEY(bio, key_.get()); });
}

std::string SigningKey::Sign(const internal::Order& order) const {
  internal::SignedOrder envelope;
  const bool names_kinds =
      !std::ranges::all_of(order.suppressions(), &std::string::empty, &v1::Suppression::kind);
  envelope.set_format_version(names_kinds ? kOrderFormat : 1);
  envelope.set_order(order.SerializeAsString());
  const std::string text = SignedText(envelope);
  std::string value(kSignatureBytes, 0);
  size_t size = value.size();
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Require(
      EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
          EVP_DigestSign(context.get(), Unsigned(value), &size, Unsigned(text), text.size()) == 1,
      "an Ed25519 key can sign");
  internal::BundleSignature& signature = *envelope.mutable_signature();
  signature.set_algorithm(kAlgorithm);
  signature.set_key_id(IdOf(key_));
  signature.set_value(value);
  return envelope.SerializeAsString();
}

absl::StatusOr<TrustedKeys> TrustedKeys::Load(const std::vector<std::string>& paths) {
  if (paths.empty()) return InvalidArgument("a sensor needs its coordinator's public key");
  TrustedKeys keys;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const std::string pem, ReadFile(path, kMaxKeyFileBytes));
    RETURN_IF_ERROR(At(Printable(path), keys.Add(pem)));
  }
  return keys;
}

absl::Status TrustedKeys::Add(std::string_view pem) {
  ASSIGN_OR_RETURN(const Key key, ParseKey(pem, PEM_read_bio_PUBKEY, "Ed25519 public"));
  keys_[IdOf(key)] = key;
  return absl::OkStatus();
}

absl::StatusOr<internal::Order> TrustedKeys::Verify(const std::string& bytes) const {
  internal::SignedOrder envelope;
  if (!envelope.ParseFromString(bytes) || envelope.signature().algorithm() != kAlgorithm)
    return InvalidArgument("it is damaged, or has no signature");
  const internal::BundleSignature& signature = envelope.signature();
  const auto key = keys_.find(signature.key_id());
  if (key == keys_.end()) {
    return InvalidArgument("its signature is by key {}, which is not in fleet.trusted_keys",
                           Quote(signature.key_id()));
  }
  const std::string text = SignedText(envelope);
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key->second.get()) != 1 ||
      EVP_DigestVerify(context.get(), Unsigned(signature.value()), signature.value().size(),
                       Unsigned(text), text.size()) != 1)
    return InvalidArgument("its signature does not match: it is forged or damaged");
  internal::Order order;
  if (envelope.format_version() > kOrderFormat || !order.ParseFromString(envelope.order())) {
    return InvalidArgument("it has format {} and this release reads up to {}; upgrade driftgate",
                           envelope.format_version(), kOrderFormat);
  }
  return order;
}

}  // namespace driftgate
