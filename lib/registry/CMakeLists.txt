driftgate_library(registry
  USES driftgate_history)
