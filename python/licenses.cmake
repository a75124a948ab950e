# A wheel bundles some libraries and compiles others in, so it carries their licences, in thaw/licenses.

function(install_license file name)
  if(EXISTS ${file})
    file(REAL_PATH ${file} file)
    install(FILES ${file} RENAME ${name}.txt DESTINATION thaw/licenses COMPONENT python EXCLUDE_FROM_ALL)
  else()
    message(WARNING "The licence of ${name} is not at ${file}. Add it to the wheel before you pass that on.")
  endif()
endfunction()

file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt libraries REGEX "^build .*-(dev|headers)$")
list(TRANSFORM libraries REPLACE "^build " "")
foreach(package ${libraries})
  string(REGEX REPLACE "-dev$" "" name ${package})
  install_license(/usr/share/doc/${package}/copyright ${name})
endforeach()
install_license(/usr/share/doc/libwebp-dev/copyright libwebpdemux)
# Debian's files refer to these texts, and do not repeat them.
install_license(/usr/share/common-licenses/LGPL-2.1 LGPL-2.1)
install_license(${PROJECT_SOURCE_DIR}/LICENSE Apache-2.0)

cmake_path(GET nanobind_ROOT PARENT_PATH nanobind_folder)
install_license(${nanobind_folder}-${nanobind_VERSION}.dist-info/licenses/LICENSE nanobind)
# nanobind compiles this in, and has its licence only as the comment that opens the header.
file(READ ${nanobind_folder}/ext/robin_map/include/tsl/robin_map.h header)
string(REGEX REPLACE "#ifndef.*" "" notice "${header}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt "${notice}")
install_license(${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt robin_map)
