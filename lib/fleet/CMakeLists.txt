driftgate_library(fleet
  USES driftgate_sensor driftgate_adapt driftgate_labels
  PRIVATE OpenSSL::SSL Threads::Threads PkgConfig::nats)
