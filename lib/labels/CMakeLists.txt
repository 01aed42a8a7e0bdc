driftgate_library(labels
  USES driftgate_history driftgate_incident
  PRIVATE Eigen3::Eigen)
