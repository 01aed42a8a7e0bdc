find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# One program for each folder, linked with that folder's library alone: a library that reaches into a
# later one fails here.
function(driftgate_tests folder label)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  add_executable(${folder}_test ${sources})
  set_target_properties(${folder}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${folder}_test PRIVATE driftgate_${folder} GTest::gmock_main ${ARGN})
  # The time goes into the libraries under test, so optimising a test only slows the build.
  target_compile_options(${folder}_test PRIVATE -O0)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${label} TIMEOUT 300)
  add_dependencies(unit_tests ${folder}_test)
endfunction()

add_custom_target(unit_tests)
foreach(folder base flow activity intel detect incident netflow drift gate sensor store history registry learn adapt fleet study config)
  driftgate_tests(${folder} unit)
endforeach()
driftgate_tests(capture unit PkgConfig::pcap)
driftgate_tests(ingest unit PkgConfig::hwy ${CSV_LIBRARY})
driftgate_tests(doctor unit)
driftgate_tests(report unit)
driftgate_tests(synth unit driftgate_ingest)
driftgate_tests(model unit PkgConfig::hwy)
# These tell their stories through a whole runtime.
driftgate_tests(labels unit driftgate_runtime driftgate_sensor)
driftgate_tests(runtime unit driftgate_features driftgate_sensor)
driftgate_tests(features unit driftgate_sensor)
driftgate_tests(daemon daemon)
driftgate_tests(http daemon OpenSSL::SSL)
target_compile_definitions(http_test PRIVATE DRIFTGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_subdirectory(fuzz)

# End to end: the real programs, and a Python client that is generated from proto/. Debian's gRPC is
# installed for Debian's own interpreter.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
find_program(GRPC_PYTHON_PLUGIN grpc_python_plugin REQUIRED)
set(stubs ${CMAKE_CURRENT_BINARY_DIR}/python)
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/driftgate/*/*.proto)
add_custom_command(
  OUTPUT ${stubs}/driftgate/v1/flow_pb2.py
  COMMAND ${CMAKE_COMMAND} -E make_directory ${stubs}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --python_out=${stubs} --grpc_out=${stubs}
          --plugin=protoc-gen-grpc=${GRPC_PYTHON_PLUGIN} ${protos}
  DEPENDS ${protos})
add_custom_target(python_stubs ALL DEPENDS ${stubs}/driftgate/v1/flow_pb2.py)

file(GLOB scripts CONFIGURE_DEPENDS e2e/*_test.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME e2e.${name} COMMAND ${PYTHON} -B ${script} --verbose)
  set_tests_properties(e2e.${name} PROPERTIES LABELS e2e TIMEOUT 600
    ENVIRONMENT "PYTHONPATH=${stubs};DRIFTGATE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()
# The longest start first, also where ctest has no earlier run to go by.
set_tests_properties(e2e.fleet_test e2e.commands_test PROPERTIES COST 100)
set_tests_properties(e2e.cluster_test e2e.console_test e2e.console_triage_test e2e.nats_link_test
                     e2e.report_test e2e.store_test e2e.tshark_test PROPERTIES COST 40)
