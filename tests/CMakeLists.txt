# Where thaw and PoCL keep the programs that the tests compile.
set(opencl_cache XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)

# The first python3 on the path is often a private one, without the system's NumPy.
foreach(candidate python3 /usr/bin/python3)
  if(NOT THAW_PYTHON)
    execute_process(COMMAND ${candidate} -c "import numpy, sys; print(sys.executable, end='')"
                    OUTPUT_VARIABLE THAW_PYTHON ERROR_QUIET)
  endif()
endforeach()
if(NOT THAW_PYTHON)
  message(FATAL_ERROR "The tests need Python with NumPy. Name one with -DTHAW_PYTHON, or pass -DTHAW_TESTS=OFF.")
endif()

add_subdirectory(unit)
add_subdirectory(fuzz)

add_test(NAME command COMMAND ${THAW_PYTHON} -B -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR}/command)
set_tests_properties(command PROPERTIES ENVIRONMENT THAW=$<TARGET_FILE:thaw_command>)

add_subdirectory(release)
add_subdirectory(libtensorflow)

add_executable(list_ops ${PROJECT_SOURCE_DIR}/scripts/list_ops.cc)
target_link_libraries(list_ops PRIVATE thaw_tensorflow)
add_test(NAME ops_page COMMAND sh -c "\"$0\" | diff docs/ops.md - || { echo 'Run: make docs'; exit 1; }"
                               $<TARGET_FILE:list_ops>
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_executable(list_layers ${PROJECT_SOURCE_DIR}/scripts/list_layers.cc)
target_link_libraries(list_layers PRIVATE thaw_keras)
add_test(NAME keras_page COMMAND sh -c "\"$0\" < docs/keras.md | diff docs/keras.md - || { echo 'Run: make docs'; exit 1; }"
                                 $<TARGET_FILE:list_layers>
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# thaw_cases(FOLDER devices...) runs the cases in FOLDER through the command, on each device.
function(thaw_cases folder)
  cmake_path(GET folder FILENAME name)
  foreach(device ${ARGN})
    add_test(NAME ${name}_on_${device}
             COMMAND ${THAW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check_cases.py
                     --thaw $<TARGET_FILE:thaw_command> --jobs 1 ${folder} -- --device ${device})
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS conformance/cases/*)
foreach(folder ${folders})
  thaw_cases(${folder} cpu reference)
endforeach()

add_test(NAME damage COMMAND ${THAW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check_damage.py --count 500
                             --seconds 120 --thaw $<TARGET_FILE:thaw_command> ${folders})

# Looking for leaks takes a run of the command longer than its work does. The other tests still look.
if(THAW_SANITIZE MATCHES address)
  set_tests_properties(damage keras_on_cpu keras_on_reference ops_on_cpu ops_on_reference
                       PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endif()

set(THAW_CORPUS "" CACHE PATH "A folder with further cases, in nets/, wild/ and keras_wild/")
if(THAW_SERVER)
  add_subdirectory(server)
endif()

set(resizing ${CMAKE_CURRENT_SOURCE_DIR}/conformance/cases/layers/resize_bilinear
             ${CMAKE_CURRENT_SOURCE_DIR}/conformance/cases/layers/resize_bilinear_factor
             ${CMAKE_CURRENT_SOURCE_DIR}/conformance/cases/ops/resize_bilinear_modes)
if(THAW_CORPUS)
  list(APPEND resizing ${THAW_CORPUS}/nets/east)
  thaw_cases(${THAW_CORPUS}/nets cpu)
  thaw_cases(${THAW_CORPUS}/wild cpu reference)
  thaw_cases(${THAW_CORPUS}/keras_wild cpu reference)
endif()
add_test(NAME custom_op_example COMMAND ${THAW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/conformance/check_cases.py
                                        --thaw $<TARGET_FILE:resize_bilinear> --jobs 1 ${resizing})

if(THAW_HAS_OPENCL)
  include(opencl.cmake)
endif()

set(THAW_CONSUMERS "" CACHE FILEPATH "A Python with export/requirements.txt, to run converted models in")
if(THAW_CONSUMERS)
  set(python ${THAW_CONSUMERS} -B)
  foreach(name options forms limits int8)
    add_test(NAME convert_${name} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/export/test_${name}.py)
    set_tests_properties(convert_${name} PROPERTIES ENVIRONMENT THAW=$<TARGET_FILE:thaw_command>)
  endforeach()

  # No case may convert and be wrong, and at least this many must be right.
  function(thaw_exports format least)
    add_test(NAME convert_to_${format}
             COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/export/check_exports.py --thaw $<TARGET_FILE:thaw_command>
                     --format ${format} --least ${least} ${CMAKE_CURRENT_SOURCE_DIR}/conformance/cases)
  endfunction()
  thaw_exports(onnx 606)
  thaw_exports(xml 584)
  thaw_exports(tflite 597)
endif()

if(THAW_INSTALL)
  add_test(NAME install COMMAND ${THAW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/install/test_install.py)
  set_tests_properties(install PROPERTIES ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
endif()

set(THAW_NEIGHBOURS "" CACHE FILEPATH "A Python with the wheel and install/requirements.txt")
if(THAW_NEIGHBOURS)
  add_test(NAME neighbours COMMAND ${THAW_NEIGHBOURS} -B ${CMAKE_CURRENT_SOURCE_DIR}/install/test_neighbours.py)
  set_tests_properties(neighbours PROPERTIES ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
endif()

set(THAW_WHEEL "" CACHE FILEPATH "A wheel that THAW_CONSUMERS has installed, with python/requirements.txt")
if(THAW_WHEEL)
  add_test(NAME wheel COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/install/test_wheel.py)
  set_tests_properties(wheel PROPERTIES ENVIRONMENT WHEEL=${THAW_WHEEL})
  add_test(NAME missing_packages COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/install/test_missing.py)
  foreach(name int8 model process spark)
    add_test(NAME python_${name} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/python/test_${name}.py)
  endforeach()
  foreach(name python pickles spark)
    add_test(NAME release_${name} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/release/test_${name}.py)
  endforeach()
  file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
  add_test(NAME manual
           COMMAND ${python} tests/manual/run_examples.py --library $<TARGET_FILE:thaw_shared> ${pages}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()

set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/environment.cmake)
