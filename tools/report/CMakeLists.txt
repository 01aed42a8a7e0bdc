driftgate_library(report
  USES driftgate_study)
# A page is written once, after the run.
driftgate_optimise(1 driftgate_report)
