driftgate_library(adapt
  USES driftgate_drift driftgate_gate)
