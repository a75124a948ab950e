# thaw-serve. Only it links gRPC and the HTTP library, so they are looked for only here.
set(missing "")
foreach(module absl_strings grpc++ libmicrohttpd prometheus-cpp-core)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
  thaw_needs(${module} ${module}_FOUND)
endforeach()
find_path(RAPIDJSON_INCLUDE rapidjson/document.h)
thaw_needs(RapidJSON RAPIDJSON_INCLUDE)
thaw_stop_if_missing(${missing})

# All but the sockets, which is what the fuzz targets need.
file(GLOB sources CONFIGURE_DEPENDS base/*.cc config/*.cc models/*.cc protocol/*.cc service/*.cc)
add_library(thaw_serving STATIC ${sources})
target_include_directories(thaw_serving PUBLIC .)
target_include_directories(thaw_serving SYSTEM PUBLIC ${RAPIDJSON_INCLUDE})
target_link_libraries(thaw_serving
  PUBLIC thaw_api PkgConfig::absl_strings PkgConfig::libmicrohttpd
  PRIVATE thaw_tensorflow CLI11::CLI11 PkgConfig::prometheus-cpp-core PkgConfig::re2 protobuf::libprotobuf)
# Debian 12's RapidJSON has an unused template that clang refuses, and adds to a null pointer to compare the sum.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  target_compile_options(thaw_serving PRIVATE -fdelayed-template-parsing -Wno-delayed-template-parsing-in-cxx20
                                              -fno-sanitize=pointer-overflow)
endif()
thaw_protos(thaw_serving ${CMAKE_CURRENT_SOURCE_DIR})
thaw_precompile(thaw_serving optimized)
thaw_unite(thaw_serving ${sources})
set_source_files_properties(config/flags.cc PROPERTIES COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")

file(GLOB sources CONFIGURE_DEPENDS network/*.cc program/*.cc)
add_executable(thaw_serve ${sources})
target_link_libraries(thaw_serve PRIVATE thaw_serving PkgConfig::grpc++)
thaw_precompile(thaw_serve optimized)
thaw_unite(thaw_serve ${sources})
set_target_properties(thaw_serve PROPERTIES OUTPUT_NAME thaw-serve RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(THAW_INSTALL)
  install(TARGETS thaw_serve COMPONENT server EXCLUDE_FROM_ALL)
endif()
