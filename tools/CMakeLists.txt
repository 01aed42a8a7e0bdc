driftgate_library(synth
  FOLDERS synth synth/office
  USES driftgate_capture
  PRIVATE PkgConfig::pcap)
add_subdirectory(manual)
add_subdirectory(report)
driftgate_library(setup FOLDERS setup USES driftgate_config)
driftgate_optimise_less(driftgate_setup)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cc)
add_executable(driftgate ${commands})
target_link_libraries(driftgate PRIVATE driftgate_config driftgate_services driftgate_synth driftgate_manual)
# The work is done under lib/; -O2 would double the longest compilation for nothing.
driftgate_optimise_less(driftgate)
target_link_libraries(driftgate PRIVATE driftgate_features driftgate_report driftgate_setup)
# The demo starts the daemon that lies beside it.
add_dependencies(driftgate driftgated)

add_executable(describe_settings manual/describe_settings.cc)
set_target_properties(describe_settings PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(describe_settings PRIVATE driftgate_config driftgate_manual)
target_compile_options(describe_settings PRIVATE -O0)

if(BUILD_TESTING)
  find_package(benchmark CONFIG REQUIRED)
  add_executable(driftgate_bench bench/fma_peak.cc bench/main.cc bench/monitors.cc bench/scoring.cc
                                 bench/study.cc bench/trees.cc)
  target_link_libraries(driftgate_bench PRIVATE driftgate_study benchmark::benchmark PkgConfig::hwy)
  set_source_files_properties(bench/fma_peak.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_executable(driftgate_peers bench/peers.cc)
  target_link_libraries(driftgate_peers PRIVATE driftgate_options PkgConfig::pcap simdjson::simdjson)
  add_library(avx2_alone MODULE bench/avx2_alone.cc)
  target_link_libraries(avx2_alone PRIVATE driftgate_options PkgConfig::hwy)
  add_custom_target(benchmarks)
  add_dependencies(benchmarks avx2_alone driftgate driftgate_bench driftgate_peers python_stubs)
  add_executable(driftgate_load bench/load.cc)
  target_link_libraries(driftgate_load PRIVATE driftgate_ingest driftgate_services)
  add_dependencies(benchmarks driftgate_load)
  add_executable(driftgate_sensors bench/sensors.cc)
  target_link_libraries(driftgate_sensors PRIVATE driftgate_fleet driftgate_ingest driftgate_sensor)
  add_executable(driftgate_history_bench bench/history.cc)
  target_link_libraries(driftgate_history_bench PRIVATE driftgate_history driftgate_sensor)
  add_executable(driftgate_probes bench/probes.cc)
  target_link_libraries(driftgate_probes PRIVATE driftgate_study)
  driftgate_optimise_less(driftgate_load driftgate_sensors driftgate_history_bench driftgate_probes)
endif()
