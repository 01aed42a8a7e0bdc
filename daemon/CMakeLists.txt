add_subdirectory(net)
add_subdirectory(http)

driftgate_library(daemon
  FOLDERS access api fleet outputs roles sources
  USES driftgate_config driftgate_netflow driftgate_services Boost::headers spdlog::spdlog Threads::Threads
  PRIVATE driftgate_http OpenSSL::SSL PkgConfig::curl PkgConfig::systemd PkgConfig::prometheus)

add_executable(driftgated main.cc)
target_link_libraries(driftgated PRIVATE driftgate_daemon driftgate_manual gRPC::grpc++_reflection)
# It only reads the arguments, and CLI11 is slow to optimise.
target_compile_options(driftgated PRIVATE -O0)
