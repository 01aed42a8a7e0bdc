driftgate_library(history
  USES driftgate_drift driftgate_store)
