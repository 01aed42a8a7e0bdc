driftgate_library(manual
  SOURCES command.cc completion.cc generate.cc pages.cc
  USES driftgate_base CLI11::CLI11)
# It runs once in a build, and CLI11 is slow to optimise.
driftgate_optimise_less(driftgate_manual)
