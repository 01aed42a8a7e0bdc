driftgate_library(study
  USES driftgate_config driftgate_learn
  PRIVATE Boost::headers Threads::Threads)
