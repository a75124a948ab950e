file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(thaw_cli STATIC ${sources})
target_include_directories(thaw_cli INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(thaw_cli PRIVATE thaw_tools CLI11::CLI11)
thaw_precompile(thaw_cli optimized)
# Parsing the command line takes no time, but optimizing the parser does.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")

add_executable(thaw_command program/main.cc)
set_target_properties(thaw_command PROPERTIES OUTPUT_NAME thaw RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(thaw_command PRIVATE thaw_cli)
