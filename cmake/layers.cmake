# thaw_layer(NAME [USES layers...] [LINKS libraries...])
#
# Makes the static library thaw_NAME from the .cc files under the current folder, but for those of layers inside it.
# A layer's headers are reached through a folder of its own in the build tree, so `#include "other/x.h"` fails unless
# the layer USES `other`, or uses a layer that does. What it LINKS stays hidden from the layers that use it.
function(thaw_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;LINKS" ${ARGN})
  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  file(REMOVE_RECURSE ${headers})
  file(MAKE_DIRECTORY ${headers}/${folder})

  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  file(GLOB entries CONFIGURE_DEPENDS *)
  foreach(entry ${entries})
    if(NOT EXISTS ${entry}/CMakeLists.txt)
      cmake_path(GET entry FILENAME entry_name)
      file(CREATE_LINK ${entry} ${headers}/${folder}/${entry_name} SYMBOLIC)
      if(IS_DIRECTORY ${entry})
        file(GLOB_RECURSE inner_sources CONFIGURE_DEPENDS ${entry}/*.cc)
        list(APPEND sources ${inner_sources})
      endif()
    endif()
  endforeach()

  add_library(thaw_${name} STATIC ${sources})
  target_include_directories(thaw_${name} PUBLIC ${headers})
  list(TRANSFORM LAYER_USES PREPEND thaw_)
  target_link_libraries(thaw_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_LINKS})
  thaw_precompile(thaw_${name} optimized)
  thaw_unite(thaw_${name} ${sources})
endfunction()

# thaw_unite(TARGET sources...)
#
# With THAW_UNITY or a sanitizer, the files of a folder are compiled as one, in a third of the time. So they cannot
# share a name, even in an unnamed namespace.
function(thaw_unite target)
  if(THAW_UNITY OR THAW_SANITIZE)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    # GCC takes the included files for headers, in which an unnamed namespace would be a mistake.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
    foreach(source ${ARGN})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endif()
endfunction()

# For a layer in which runs spend their time. It stays optimized under a sanitizer.
function(thaw_hot name)
  if(THAW_SANITIZE)
    target_compile_options(thaw_${name} PRIVATE -O1)
  endif()
endfunction()

# Compiles the .proto files under the current folder into TARGET. They import each other, and are included, by their
# paths under src/, or under the folder that follows TARGET.
function(thaw_protos target)
  set(root ${PROJECT_SOURCE_DIR}/src)
  if(ARGN)
    set(root ${ARGN})
  endif()
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS *.proto)
  foreach(proto ${protos})
    file(RELATIVE_PATH stem ${root} ${proto})
    string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${stem})
    add_custom_command(
      OUTPUT ${stem}.pb.cc ${stem}.pb.h
      COMMAND protobuf::protoc --cpp_out=${generated} -I${root} -I${PROJECT_SOURCE_DIR}/src ${proto}
      DEPENDS ${protos})
    set_source_files_properties(${stem}.pb.cc PROPERTIES COMPILE_OPTIONS "-w;-O1" SKIP_PRECOMPILE_HEADERS ON)
    target_sources(${target} PRIVATE ${stem}.pb.cc ${stem}.pb.h)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
endfunction()

# Compiles the schema NAME.fbs under the current folder into NAME_generated.h for TARGET. Further arguments go to flatc.
function(thaw_flatbuffer target schema)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(RELATIVE_PATH stem ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/${schema})
  string(REGEX REPLACE "\\.fbs$" _generated.h header ${generated}/${stem})
  cmake_path(GET header PARENT_PATH folder)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${FLATC} --cpp --scoped-enums ${ARGN} -o ${folder} ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
  target_sources(${target} PRIVATE ${header})
  target_include_directories(${target} SYSTEM PRIVATE ${generated} ${FLATBUFFERS_INCLUDE})
endfunction()
