driftgate_library(registry
  USES driftgate_history)
driftgate_optimise(1 driftgate_registry)
