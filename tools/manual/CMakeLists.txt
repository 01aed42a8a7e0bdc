driftgate_library(manual
  SOURCES command.cc completion.cc generate.cc pages.cc
  USES driftgate_base CLI11::CLI11)
# It runs once in a build, and CLI11 is slow to optimise.
target_compile_options(driftgate_manual PRIVATE $<$<CONFIG:Release>:-O1>)
