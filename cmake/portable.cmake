# Fills BUILD/portable from a finished build: cmake -DBUILD=FOLDER -P portable.cmake
#
# The C and C++ runtimes stay the system's, since its OpenCL driver needs them in the same process. The other libraries
# get private names, so that the driver meets none of them.

cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/licenses.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/private_libraries.cmake)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source)
set(CMAKE_INSTALL_PREFIX ${BUILD}/portable)
set(bench ${CMAKE_INSTALL_PREFIX}/bench)

function(add_program built installed libraries)
  execute_process(COMMAND strip -o ${CMAKE_INSTALL_PREFIX}/${installed} ${built} COMMAND_ERROR_IS_FATAL ANY)
  thaw_private_libraries(${built} ${installed} ${libraries} thaw)
endfunction()

function(add_license file name)
  file(COPY_FILE ${file} ${CMAKE_INSTALL_PREFIX}/licenses/${name}.txt)
endfunction()

file(REMOVE_RECURSE ${CMAKE_INSTALL_PREFIX})
file(MAKE_DIRECTORY ${bench} ${CMAKE_INSTALL_PREFIX}/licenses)
add_program(${BUILD}/tests/unit/cpu_test bench/cpu_test ../lib)
add_program(${BUILD}/tests/unit/opencl_test bench/opencl_test ../lib)
add_program(${BUILD}/thaw thaw lib)

# A driver's package need not bring a loader. thaw tries this name second, so the system's loader wins where it has one.
execute_process(COMMAND cc -print-file-name=libOpenCL.so.1 OUTPUT_VARIABLE loader OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${loader} loader)
file(COPY_FILE ${loader} ${CMAKE_INSTALL_PREFIX}/lib/libOpenCL.so)

thaw_for_each_license(add_license)
thaw_with_license(add_license /usr/share/doc/ocl-icd-libopencl1/copyright ocl-icd)
file(COPY ${source}/bench/gpu_report ${source}/bench/gpu ${source}/tests/conformance/casekit.py
          ${source}/tests/conformance/check_cases.py ${source}/tests/unit/cpu/data
     DESTINATION ${bench} PATTERN __pycache__ EXCLUDE)
execute_process(COMMAND ${CMAKE_COMMAND} -E tar cJf ${bench}/cases.tar.xz cases
                WORKING_DIRECTORY ${source}/tests/conformance COMMAND_ERROR_IS_FATAL ANY)
