driftgate_library(fleet
  USES driftgate_exchange
  PRIVATE OpenSSL::Crypto PkgConfig::nats)
