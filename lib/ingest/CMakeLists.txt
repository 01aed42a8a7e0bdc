add_subdirectory(formats/netflow)

driftgate_library(ingest
  FOLDERS ${CMAKE_CURRENT_SOURCE_DIR} files follow formats merge tables
  USES driftgate_capture driftgate_netflow absl::time
  PRIVATE FastFloat::fast_float PkgConfig::archive PkgConfig::hwy simdjson::simdjson ZLIB::ZLIB
          ${CSV_LIBRARY})
# Highway compiles this file once for each instruction set by including it in itself.
set_source_files_properties(tables/byte_marks.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
