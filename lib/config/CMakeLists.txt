driftgate_library(config
  USES driftgate_doctor driftgate_ingest driftgate_learn driftgate_runtime driftgate_sensor
  PRIVATE PkgConfig::toml)
driftgate_optimise_less(driftgate_config)
