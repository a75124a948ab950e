# The command on the first OpenCL device, which in CI is PoCL. Starting its compiler takes longer than most cases do, so
# not all of them run here; docs/opencl.md has the commands for the rest.

# opencl_test(NAME script arguments...)
function(opencl_test name script)
  add_test(NAME ${name} COMMAND ${THAW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${opencl_cache};THAW=$<TARGET_FILE:thaw_command>")
endfunction()

set(cases ${CMAKE_CURRENT_SOURCE_DIR}/conformance/cases)
set(check conformance/check_cases.py --thaw $<TARGET_FILE:thaw_command> --jobs 1)
file(GLOB fp16_cases ${cases}/layers/fp16_*)

opencl_test(command_on_opencl command/on_opencl.py)
opencl_test(release_opencl release/test_opencl.py)
opencl_test(cases_on_opencl ${check} ${cases}/layers ${cases}/reports -- --device opencl)
opencl_test(fp16_cases_in_halves ${check} ${fp16_cases} -- --device opencl --precision f16)

if(THAW_CORPUS)
  set(nets ${THAW_CORPUS}/nets)
  opencl_test(detectors_on_opencl ${check} ${nets}/ssd_mobilenet_v1 ${THAW_CORPUS}/wild/mtcnn -- --device opencl)
  opencl_test(nets_in_halves ${check} --loosen 300 ${nets}/mobilenet_v1 ${nets}/resnet50 ${nets}/unet
              -- --device opencl --precision f16)
  opencl_test(placement_on_opencl conformance/check_placement.py --thaw $<TARGET_FILE:thaw_command>
              ${nets}/resnet50 ${nets}/mobilenet_v2 ${nets}/east ${nets}/unet)
endif()
