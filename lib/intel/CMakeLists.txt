driftgate_library(intel
  USES driftgate_activity
  PRIVATE driftgate_ingest PkgConfig::maxminddb PkgConfig::psl simdjson::simdjson)
