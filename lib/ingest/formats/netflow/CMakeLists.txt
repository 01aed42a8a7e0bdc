driftgate_library(netflow
  USES driftgate_capture
  PRIVATE Boost::headers Threads::Threads)
