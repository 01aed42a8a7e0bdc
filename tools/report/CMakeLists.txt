driftgate_library(report
  USES driftgate_study)
# A page is written once, after the run.
target_compile_options(driftgate_report PRIVATE $<$<CONFIG:Release>:-O1>)
