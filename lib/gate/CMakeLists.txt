driftgate_library(gate
  USES driftgate_model
  PRIVATE Boost::headers)
