driftgate_library(detect
  FOLDERS ${CMAKE_CURRENT_SOURCE_DIR} behaviours
  USES driftgate_activity driftgate_model)
