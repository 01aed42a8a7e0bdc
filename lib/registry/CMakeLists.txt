driftgate_library(registry
  USES driftgate_history)
driftgate_optimise_less(driftgate_registry)
