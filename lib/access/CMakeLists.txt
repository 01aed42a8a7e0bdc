driftgate_library(access
  USES driftgate_store)
driftgate_optimise(1 driftgate_access)
