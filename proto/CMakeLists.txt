file(GLOB every_proto CONFIGURE_DEPENDS driftgate/*/*.proto)

# Messages and services are separate targets, so that nothing under lib/ links gRPC.
function(driftgate_protos target)
  cmake_parse_arguments(arg "GRPC" "" "FILES" ${ARGN})
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  add_library(${target} STATIC)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_FILES})
  foreach(file ${files})
    string(REGEX REPLACE "\\.proto$" "" stem ${out}/${file})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    set(flags --cpp_out=${out})
    if(arg_GRPC)
      set(outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      set(flags --grpc_out=${out}
           --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${flags} ${file}
      DEPENDS ${every_proto})
    target_sources(${target} PRIVATE ${outputs})
  endforeach()
  # Generated files reuse their static names.
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
endfunction()

driftgate_protos(driftgate_messages FILES driftgate/*/*.proto)
target_link_libraries(driftgate_messages PUBLIC protobuf::libprotobuf)

driftgate_protos(driftgate_services GRPC FILES driftgate/v1/*_service.proto)
target_link_libraries(driftgate_services PUBLIC driftgate_messages gRPC::grpc++)
driftgate_optimise_less(driftgate_services)
