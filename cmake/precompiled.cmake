# The standard library's headers take a third of the time of compiling a file, so GCC reads them precompiled.
# Where a file's flags do not match, GCC reads the headers themselves. Clang would refuse, and so has
# them only in a sanitized build, where each target makes its own.
set(CMAKE_PCH_WARN_INVALID OFF)

set(standard_headers algorithm array atomic chrono cmath complex filesystem functional list map memory mutex numeric
                     optional set span stop_token string unordered_map variant vector)
list(TRANSFORM standard_headers REPLACE ".+" "<\\0>")

# thaw_precompiled(KIND headers...) makes the library that holds one precompiled header.
function(thaw_precompiled kind)
  file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
  add_library(precompiled_${kind} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/precompiled.cc)
  target_precompile_headers(precompiled_${kind} PRIVATE ${ARGN})
endfunction()

thaw_precompiled(optimized ${standard_headers})
if(THAW_TESTS)
  thaw_precompiled(for_tests ${standard_headers} <gmock/gmock.h>)
  target_link_libraries(precompiled_for_tests PRIVATE GTest::gtest)
  target_compile_options(precompiled_for_tests PRIVATE -O0)
endif()

function(thaw_precompile target kind)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_precompile_headers(${target} REUSE_FROM precompiled_${kind})
  elseif(THAW_SANITIZE)
    target_precompile_headers(${target} PRIVATE ${standard_headers})
    target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  endif()
endfunction()
