option(THAW_OPENCL "Build the OpenCL backend, where OpenCL's headers are found" ON)
find_path(OPENCL_HEADERS CL/cl.h)

thaw_layer(opencl USES fusion io runtime LINKS ${CMAKE_DL_LIBS})

if(NOT THAW_OPENCL OR NOT OPENCL_HEADERS)
  set_target_properties(thaw_opencl PROPERTIES SOURCES absent.cc)
  return()
endif()

# Only the headers are needed: the loader is opened at run time.
target_include_directories(thaw_opencl SYSTEM PRIVATE ${OPENCL_HEADERS})
target_compile_definitions(thaw_opencl PRIVATE THAW_HAS_OPENCL)
set(THAW_HAS_OPENCL TRUE PARENT_SCOPE)

# The kernels' text goes into the library.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl kernels/parameters.h)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernels}" -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels/embed.cmake
  DEPENDS ${kernels} kernels/embed.cmake
  VERBATIM)
target_sources(thaw_opencl PRIVATE ${embedded})
