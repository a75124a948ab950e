find_package(GTest REQUIRED)

# thaw_tests(FOLDER libraries...) makes one test program from the .cc files in FOLDER.
function(thaw_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${folder}_test PRIVATE THAW_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/${folder}/data")
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gtest_main)
  # Tests spend their time in the library, and compile twice as fast unoptimized.
  target_compile_options(${folder}_test PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
endfunction()

# The tests that every backend must pass, and the harness that holds it against the reference.
file(GLOB sources CONFIGURE_DEPENDS backends/*.cc)
add_library(backend_tests OBJECT ${sources} support/harness.cc)
target_include_directories(backend_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(backend_tests PUBLIC thaw_cpu GTest::gtest)
target_compile_options(backend_tests PRIVATE -O0)

thaw_tests(core thaw_core)
thaw_tests(io thaw_io)
thaw_tests(tensorflow thaw_tensorflow)
find_package(hwy REQUIRED)
thaw_tests(cpu backend_tests hwy::hwy)
thaw_tests(ops thaw_ops)
thaw_tests(graph thaw_ops)
thaw_tests(passes thaw_passes thaw_runtime)
thaw_tests(runtime thaw_runtime)
thaw_tests(api thaw_api)
thaw_tests(export thaw_export)
