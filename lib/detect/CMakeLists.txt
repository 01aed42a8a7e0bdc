driftgate_library(detect
  FOLDERS ${CMAKE_CURRENT_SOURCE_DIR} behaviours
  USES driftgate_intel driftgate_model)
