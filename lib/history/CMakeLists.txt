driftgate_library(history
  USES driftgate_activity driftgate_drift driftgate_store)
