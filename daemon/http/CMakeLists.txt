# The generated descriptors lack the comments, which the OpenAPI description quotes.
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/driftgate/v1/*.proto)
add_custom_command(
  OUTPUT api.pb
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --include_source_info
          --descriptor_set_out=api.pb ${protos}
  DEPENDS ${protos})

# Defines `function` of embedded.h, which gives the files that follow.
function(driftgate_embed function)
  # Changes with the list, so that a file that is removed leaves the binary too.
  file(CONFIGURE OUTPUT ${function}.list CONTENT "${ARGN}")
  add_custom_command(
    OUTPUT ${function}.cc
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${CMAKE_CURRENT_BINARY_DIR}/${function}.list ${ARGN})
endfunction()

set(console ${PROJECT_SOURCE_DIR}/daemon/console)
file(GLOB console_files CONFIGURE_DEPENDS
     ${console}/index.html ${console}/*.css ${console}/*.js ${console}/*.svg)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
driftgate_embed(ConsoleFiles ${console_files} ${CHART_JS})
driftgate_embed(ChartFiles ${CHART_JS} ${console}/chart_kit.js)
driftgate_library(chart_files SOURCES ChartFiles.cc)
driftgate_embed(DescriptorFiles ${CMAKE_CURRENT_BINARY_DIR}/api.pb)
# Apart from the rest, so that editing the console does not compile Beast again.
driftgate_library(embedded SOURCES ConsoleFiles.cc DescriptorFiles.cc)

driftgate_library(http
  SOURCES gateway.cc generic_call.cc messages.cc openapi.cc request_json.cc routes.cc same_site.cc
          server.cc
  USES driftgate_base driftgate_embedded driftgate_net driftgate_services Boost::headers
  PRIVATE OpenSSL::SSL Threads::Threads)
target_compile_definitions(driftgate_http PRIVATE BOOST_BEAST_USE_STD_STRING_VIEW)
driftgate_optimise_less(driftgate_http)
