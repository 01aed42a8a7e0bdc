driftgate_library(config
  USES driftgate_fleet driftgate_study
  PRIVATE PkgConfig::toml)
