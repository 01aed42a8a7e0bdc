driftgate_library(features
  USES driftgate_runtime)
driftgate_optimise(1 driftgate_features)
