driftgate_library(learn
  USES driftgate_detect driftgate_gate driftgate_labels)
