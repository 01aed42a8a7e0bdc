# Read when the package is made. Its version ends in the time of the last commit, so that apt takes
# the package of a later commit for an upgrade.
set(CPACK_DEBIAN_PACKAGE_VERSION "${CPACK_PACKAGE_VERSION}")
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../../.git")
  execute_process(COMMAND git -C "${CMAKE_CURRENT_LIST_DIR}" log -1 --format=%ct
                  OUTPUT_VARIABLE commit_time OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit_time)
  set(ENV{SOURCE_DATE_EPOCH} "${commit_time}")
  string(TIMESTAMP stamp "%Y%m%d.%H%M%S" UTC)
  string(APPEND CPACK_DEBIAN_PACKAGE_VERSION "+${stamp}")
endif()
string(TIMESTAMP CPACK_DRIFTGATE_DATE "%a, %d %b %Y %H:%M:%S +0000" UTC)
