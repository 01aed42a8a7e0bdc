driftgate_library(incident
  USES driftgate_flow driftgate_store)
