# Turns the staged installation into what Debian expects.
set(root "${CPACK_TEMPORARY_DIRECTORY}")
file(GLOB_RECURSE pages "${root}/usr/share/man/*")
execute_process(COMMAND gzip -9 --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(RENAME "${root}/usr/share/zsh/site-functions" "${root}/usr/share/zsh/vendor-completions")

set(doc "${root}/usr/share/doc/driftgate")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/copyright" DESTINATION "${doc}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/changelog.in" "${doc}/changelog" @ONLY)
execute_process(COMMAND gzip -9 --no-name "${doc}/changelog" COMMAND_ERROR_IS_FATAL ANY)
# These are compiled into the programs, so their notices must go with them.
file(MAKE_DIRECTORY "${doc}/third-party")
foreach(package libboost1.74-dev libcli11-dev libeigen3-dev libfast-float-dev libjs-chart.js
                libsqlitecpp-dev libtomlplusplus-dev nlohmann-json3-dev)
  execute_process(COMMAND gzip -9 --no-name INPUT_FILE "/usr/share/doc/${package}/copyright"
                  OUTPUT_FILE "${doc}/third-party/${package}.gz" COMMAND_ERROR_IS_FATAL ANY)
endforeach()

# Whatever the umask of the build was.
execute_process(COMMAND chmod -R u=rwX,go=rX "${root}" COMMAND_ERROR_IS_FATAL ANY)
