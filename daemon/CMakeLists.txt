add_subdirectory(net)
add_subdirectory(http)

# These folders are one target, so that gRPC's and Asio's headers are compiled once. tools/lint keeps
# them in order.
driftgate_library(daemon
  FOLDERS access api fleet outputs roles sources
  USES driftgate_config driftgate_netflow driftgate_services Boost::headers spdlog::spdlog Threads::Threads
  PRIVATE driftgate_http OpenSSL::SSL PkgConfig::curl PkgConfig::systemd PkgConfig::prometheus)
target_sources(driftgate_daemon PRIVATE daemon.cc)

add_executable(driftgated main.cc)
target_link_libraries(driftgated PRIVATE driftgate_daemon driftgate_manual gRPC::grpc++_reflection)
# It only reads the arguments, and CLI11 is slow to optimise.
driftgate_optimise_less(driftgated)
