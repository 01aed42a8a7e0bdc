driftgate_library(access
  USES driftgate_store)
driftgate_optimise_less(driftgate_access)
