driftgate_library(doctor
  USES driftgate_detect driftgate_ingest)
