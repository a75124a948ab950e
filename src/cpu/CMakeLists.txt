find_package(hwy REQUIRED)
pkg_check_modules(cpuinfo REQUIRED IMPORTED_TARGET libcpuinfo)

thaw_layer(cpu USES runtime LINKS hwy::hwy PkgConfig::cpuinfo Threads::Threads)

# Every target compiles each kernel once more, so only those that matter stay: AVX-512, AVX2, NEON and the portable
# one. Tiles are arrays of vectors, which SVE's and RISC-V's sizeless types cannot form.
target_compile_definitions(thaw_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# Every 64-bit Arm has NEON, so nothing is left to choose at run time. Highway wants the crypto extension enabled for
# it, though no kernel uses an instruction of that.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(thaw_cpu PRIVATE HWY_COMPILE_ONLY_STATIC)
  target_compile_options(thaw_cpu PRIVATE -march=armv8-a+crypto)
endif()
