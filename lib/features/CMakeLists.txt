driftgate_library(features
  USES driftgate_runtime)
