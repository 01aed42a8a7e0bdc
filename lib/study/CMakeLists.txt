driftgate_library(study
  USES driftgate_ingest driftgate_runtime driftgate_sensor
  PRIVATE Boost::headers Threads::Threads)
