driftgate_library(evidence
  USES driftgate_drift
  PRIVATE Eigen3::Eigen)
