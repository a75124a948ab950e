thaw_layer(ops USES graph LINKS PkgConfig::re2 ${FARMHASH})
target_include_directories(thaw_ops SYSTEM PRIVATE ${FARMHASH_INCLUDE} ${KISSFFT_INCLUDE})
# Sampling positions and rounding steps must come out as TensorFlow's do, on machines with FMA too.
target_compile_options(thaw_ops PRIVATE -ffp-contract=off)
set_source_files_properties(conv.cc matmul.cc PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
