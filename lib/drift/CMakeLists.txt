driftgate_library(drift
  USES driftgate_model
  PRIVATE Eigen3::Eigen)
