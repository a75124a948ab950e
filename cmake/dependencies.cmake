# Finds all that the build needs from the system, and names at once whatever is missing.

set(missing "")

# thaw_needs(NAME condition...)
macro(thaw_needs name)
  if(NOT (${ARGN}))
    list(APPEND missing "${name}")
  endif()
endmacro()

find_package(Threads REQUIRED)

# Protobuf's own description comes first, since only that links the Abseil which newer versions need.
find_package(Protobuf QUIET CONFIG)
if(NOT Protobuf_FOUND)
  find_package(Protobuf QUIET MODULE)
endif()
thaw_needs(protobuf TARGET protobuf::libprotobuf)
thaw_needs(protoc TARGET protobuf::protoc)

set(packages CLI11 fmt hwy JPEG nlohmann_json PNG pugixml Snappy)
if(THAW_TESTS)
  list(APPEND packages GTest rapidcheck)
endif()
foreach(package ${packages})
  find_package(${package} QUIET)
  thaw_needs(${package} ${package}_FOUND)
endforeach()

find_package(PkgConfig QUIET)
thaw_needs(pkg-config PKG_CONFIG_FOUND)
if(PKG_CONFIG_FOUND)
  foreach(module libcpuinfo minizip re2)
    pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
    thaw_needs(${module} ${module}_FOUND)
  endforeach()
endif()

find_library(FARMHASH farmhash)
find_path(FARMHASH_INCLUDE farmhash.h)
thaw_needs(farmhash FARMHASH AND FARMHASH_INCLUDE)
find_path(FLATBUFFERS_INCLUDE flatbuffers/flatbuffer_builder.h)
thaw_needs(flatbuffers FLATBUFFERS_INCLUDE)
find_program(FLATC flatc)
thaw_needs(flatc FLATC)
find_path(KISSFFT_INCLUDE kissfft/kissfft.hh)
thaw_needs(kissfft KISSFFT_INCLUDE)
find_path(STB_INCLUDE stb/stb_easy_font.h)
thaw_needs(stb STB_INCLUDE)

if(THAW_EXTENSION)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  thaw_needs("Python's headers" Python_FOUND)
endif()

thaw_stop_if_missing(${missing})
