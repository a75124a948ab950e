thaw_layer(ops USES graph LINKS PkgConfig::re2 ${FARMHASH})
target_include_directories(thaw_ops SYSTEM PRIVATE ${FARMHASH_INCLUDE} ${KISSFFT_INCLUDE})
# Sampling positions and rounding steps must come out as TensorFlow's do, on machines with FMA too.
target_compile_options(thaw_ops PRIVATE -ffp-contract=off)
set_source_files_properties(conv.cc matmul.cc PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
# The CPU runs these reference kernels too. The last two options change no result, but clang takes no precompiled
# header that was made without them.
set_source_files_properties(binary.cc gather.cc int8.cc patches.cc reduce.cc resample.cc segment.cc strided.cc suppression.cc
  unary.cc
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math;-fno-math-errno" SKIP_PRECOMPILE_HEADERS ON)
# Only these two see Eigen, which is slow to compile.
set_source_files_properties(decompose.cc special.cc PROPERTIES
  COMPILE_DEFINITIONS EIGEN_MPL2_ONLY
  COMPILE_OPTIONS "-isystem${EIGEN_INCLUDE};$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
# Eigen leaves the rotations of eigenvectors to the compiler's vectors.
set_property(SOURCE decompose.cc APPEND PROPERTY COMPILE_OPTIONS -ftree-vectorize)
set_source_files_properties(decompose.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# These files choose among overloads of the same math functions, which must not meet.
set_target_properties(thaw_ops PROPERTIES UNITY_BUILD OFF)
if(THAW_SANITIZE)  # As thaw_hot does, for the two reference kernels that take long.
  set_source_files_properties(conv.cc matmul.cc PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
