# Every *_fuzzer.cc is a libFuzzer target, which tools/fuzz builds and runs.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cc)

if(NOT DRIFTGATE_SANITIZE MATCHES fuzzer)
  # Other builds only compile them, so that they are linted and cannot rot. In the one unit each
  # file's entry point gets a name of its own.
  add_library(fuzzers OBJECT ${fuzzers})
  set_target_properties(fuzzers PROPERTIES UNITY_BUILD_UNIQUE_ID LLVMFuzzerTestOneInput)
  target_link_libraries(fuzzers PRIVATE driftgate_ingest driftgate_netflow driftgate_sensor)
  target_compile_options(fuzzers PRIVATE -O0)
  return()
endif()

foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  # Only the libraries whose headers it includes are built.
  file(STRINGS ${source} libraries REGEX "^#include \"lib/")
  list(TRANSFORM libraries REPLACE "^#include \"lib/([a-z]+)/.*$" "driftgate_\\1")
  target_link_libraries(${name} PRIVATE ${libraries})
endforeach()
