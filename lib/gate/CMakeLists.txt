driftgate_library(gate
  USES driftgate_model Boost::headers)
