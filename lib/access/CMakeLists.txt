driftgate_library(access
  USES driftgate_store)
