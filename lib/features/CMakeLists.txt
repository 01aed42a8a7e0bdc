driftgate_library(features
  USES driftgate_runtime)
driftgate_optimise_less(driftgate_features)
