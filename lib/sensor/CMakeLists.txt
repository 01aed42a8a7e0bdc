driftgate_library(sensor
  USES driftgate_detect driftgate_model driftgate_store absl::flat_hash_map absl::flat_hash_set absl::node_hash_map)
