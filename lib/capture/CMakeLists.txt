driftgate_library(capture
  USES driftgate_flow Threads::Threads
  PRIVATE PkgConfig::pcap)
