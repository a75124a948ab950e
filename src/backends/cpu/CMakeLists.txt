thaw_layer(cpu USES fusion runtime LINKS hwy::hwy)
thaw_hot(cpu)
# Highway has each of these include itself.
file(GLOB kernels kernels/*.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Their loops are plain, and the compiler makes vectors of them. GCC does not, after a precompiled header.
set_source_files_properties(kernels/casts.cc operators/elementwise.cc operators/narrow_dense.cc operators/solvers.cc operators/top_k.cc
  operators/integer_convolution.cc operators/integer_depthwise.cc operators/integer_product.cc
  operators/integer_winograd.cc plan/integer_weights.cc plan/prepare_integer.cc
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math" SKIP_PRECOMPILE_HEADERS ON)
# It gives the reference kernels' bits, so it rounds where they do.
set_source_files_properties(kernels/levels.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)

# Every target compiles each kernel once more, so only those that matter stay: AVX-512, AVX2, NEON and the portable
# one. Tiles are arrays of vectors, which SVE's and RISC-V's sizeless types cannot form. Naming those that stay keeps
# out the targets that a newer Highway adds, so Zen 4 and Sapphire Rapids run the AVX-512 kernels that are tested.
target_compile_definitions(thaw_cpu PRIVATE "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")

# Every 64-bit Arm has NEON, so nothing is left to choose at run time. Highway wants the crypto extension enabled for
# it, though no kernel uses an instruction of that.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(thaw_cpu PRIVATE HWY_COMPILE_ONLY_STATIC)
  target_compile_options(thaw_cpu PRIVATE -march=armv8-a+crypto)
elseif(THAW_SANITIZE)
  # A sanitized build runs where it was made, so the other targets would never be chosen. They take minutes to compile.
  target_compile_definitions(thaw_cpu PRIVATE HWY_COMPILE_ONLY_STATIC)
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -march=native)
  set_source_files_properties(${kernels} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
