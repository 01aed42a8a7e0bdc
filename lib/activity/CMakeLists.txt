driftgate_library(activity
  USES driftgate_flow
  PRIVATE PkgConfig::psl)
