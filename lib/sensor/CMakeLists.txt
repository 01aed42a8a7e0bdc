driftgate_library(sensor
  USES driftgate_model absl::flat_hash_map absl::flat_hash_set absl::node_hash_map
  PRIVATE absl::time)
