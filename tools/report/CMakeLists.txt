driftgate_library(report
  USES driftgate_study
  PRIVATE driftgate_chart_files)
# A page is written once, after the run.
driftgate_optimise_less(driftgate_report)
