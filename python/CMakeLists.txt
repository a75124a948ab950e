execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(thaw_extension NB_DOMAIN thaw NB_SUPPRESS_WARNINGS
                    native/arrays.cc native/custom_op.cc native/interruption.cc native/module.cc)
set_target_properties(thaw_extension PROPERTIES OUTPUT_NAME _native)
target_compile_definitions(thaw_extension PRIVATE THAW_VERSION="${PROJECT_VERSION}")
target_link_libraries(thaw_extension PRIVATE thaw_cli thaw_tools)
set(exported_symbols ${CMAKE_CURRENT_SOURCE_DIR}/exported_symbols.map)
target_link_options(thaw_extension PRIVATE LINKER:--version-script=${exported_symbols})
set_target_properties(thaw_extension PROPERTIES LINK_DEPENDS ${exported_symbols})

install(TARGETS thaw_extension LIBRARY DESTINATION thaw COMPONENT python EXCLUDE_FROM_ALL)
install(CODE "include(\"${PROJECT_SOURCE_DIR}/cmake/private_libraries.cmake\")
              thaw_private_libraries(\"$<TARGET_FILE:thaw_extension>\" thaw/$<TARGET_FILE_NAME:thaw_extension>
                                     ../thaw_tf.libs thaw_tf)"
        COMPONENT python EXCLUDE_FROM_ALL)
include(licenses.cmake)
