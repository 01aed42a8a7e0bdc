cmake_minimum_required(VERSION 3.25)
project(driftgate VERSION 0.1.0 LANGUAGES C CXX)

set(DRIFTGATE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")
option(DRIFTGATE_WERROR "Treat compiler warnings as errors" OFF)
option(BUILD_TESTING "Build the tests and benchmarks" ON)
# Most of a file's compile time is its Protobuf, gRPC and GoogleTest headers; a folder compiled as
# one unit reads them once.
option(CMAKE_UNITY_BUILD "Compile each folder as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# No implicit fused multiply-add: one input must project to the same bits on every machine.
add_compile_options(-ffp-contract=off)
if(DRIFTGATE_SANITIZE)
  add_compile_options(-fsanitize=${DRIFTGATE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${DRIFTGATE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(Protobuf MODULE REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(maxminddb REQUIRED IMPORTED_TARGET libmaxminddb)
pkg_check_modules(nats REQUIRED IMPORTED_TARGET libnats)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(psl REQUIRED IMPORTED_TARGET libpsl)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(SQLITECPP_LIBRARY SQLiteCpp REQUIRED)
find_library(SVM_LIBRARY svm REQUIRED)
find_library(XGBOOST_LIBRARY xgboost REQUIRED)

# What every target written here, as opposed to generated, is compiled with.
add_library(driftgate_options INTERFACE)
target_include_directories(driftgate_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(driftgate_options INTERFACE DRIFTGATE_VERSION="${PROJECT_VERSION}")
target_compile_options(driftgate_options INTERFACE
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  $<$<BOOL:${DRIFTGATE_WERROR}>:-Werror>)

# driftgate_library(NAME [FOLDERS ...] [USES ...] [PRIVATE ...]) declares the target driftgate_NAME.
# It has every .cc file in FOLDERS, by default the current one, unless SOURCES names its files.
function(driftgate_library name)
  cmake_parse_arguments(arg "" "" "FOLDERS;SOURCES;USES;PRIVATE" ${ARGN})
  if(NOT arg_SOURCES)
    if(NOT arg_FOLDERS)
      set(arg_FOLDERS ${CMAKE_CURRENT_SOURCE_DIR})
    endif()
    list(TRANSFORM arg_FOLDERS APPEND /*.cc)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS ${arg_FOLDERS})
  endif()
  add_library(driftgate_${name} STATIC ${arg_SOURCES})
  target_link_libraries(driftgate_${name} PUBLIC driftgate_options ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# Lowers the optimisation of targets that no flow passes through, to shorten the build. It is never
# turned off: the linker keeps the first copy of an inline function that it meets, for the hot path too.
function(driftgate_optimise_less)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

add_subdirectory(proto)
# Each folder may use only those before it.
foreach(folder base flow capture ingest activity intel model detect drift gate store sensor access history registry
               incident labels learn adapt fleet runtime features doctor config study)
  add_subdirectory(lib/${folder})
endforeach()
add_subdirectory(daemon)
add_subdirectory(tools)
add_subdirectory(deploy)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
