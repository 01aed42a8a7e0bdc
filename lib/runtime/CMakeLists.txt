driftgate_library(runtime
  USES driftgate_adapt driftgate_store)
