driftgate_library(doctor
  USES driftgate_detect driftgate_ingest)
driftgate_optimise(1 driftgate_doctor)
