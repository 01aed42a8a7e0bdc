driftgate_library(adapt
  USES driftgate_evidence driftgate_exchange driftgate_gate)
