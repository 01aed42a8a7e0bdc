driftgate_library(base
  USES driftgate_messages absl::status absl::statusor absl::strings absl::flat_hash_map
       absl::flat_hash_set fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE absl::time OpenSSL::Crypto PkgConfig::zstd simdjson::simdjson)
