driftgate_library(study
  USES driftgate_config
  PRIVATE Boost::headers Threads::Threads)
