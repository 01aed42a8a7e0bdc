driftgate_library(incident
  USES driftgate_detect driftgate_store
  PRIVATE absl::time)
