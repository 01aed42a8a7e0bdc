driftgate_library(flow
  USES driftgate_base
  PRIVATE OpenSSL::Crypto absl::flat_hash_map)
