driftgate_library(fleet
  USES driftgate_adapt driftgate_labels
  PRIVATE OpenSSL::Crypto PkgConfig::nats)
