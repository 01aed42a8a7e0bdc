// Orders are signed with Ed25519. An order names each bundle by its digest, so one signature says
// both that a bundle is the coordinator's and that it is the one to serve now.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "driftgate/internal/fleet.pb.h"
#include "lib/base/status.h"

struct evp_pkey_st;  // NOLINT(readability-identifier-naming): OpenSSL's EVP_PKEY.

namespace driftgate {

// In PEM.
struct KeyPair {
  static absl::StatusOr<KeyPair> Generate();

  std::string private_key;
  std::string public_key;
};

class SigningKey {
 public:
  static absl::StatusOr<SigningKey> Load(const std::string& path);
  static absl::StatusOr<SigningKey> FromPem(std::string_view pem);

  std::string PublicPem() const;
  // A SignedOrder. The same order always gives the same bytes.
  std::string Sign(const internal::Order& order) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

class TrustedKeys {
 public:
  static absl::StatusOr<TrustedKeys> Load(const std::vector<std::string>& paths);
  absl::Status Add(std::string_view pem);

  // Refuses all but a SignedOrder by one of the keys.
  absl::StatusOr<internal::Order> Verify(const std::string& bytes) const;

 private:
  // By id.
  std::map<std::string, std::shared_ptr<evp_pkey_st>> keys_;
};

}  // namespace driftgate
