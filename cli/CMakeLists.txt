find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(thaw_command ${sources})
set_target_properties(thaw_command PROPERTIES OUTPUT_NAME thaw RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(thaw_command PRIVATE thaw_tools thaw_io CLI11::CLI11)
# Parsing the command line takes no time, but optimizing the parser does.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")
