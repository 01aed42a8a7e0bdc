driftgate_library(activity
  USES driftgate_flow
  PRIVATE Boost::headers PkgConfig::psl)
