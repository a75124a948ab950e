thaw_layer(ops USES graph io)
# Sampling positions and rounding steps must come out as TensorFlow's do, on machines with FMA too.
target_compile_options(thaw_ops PRIVATE -ffp-contract=off)
set_source_files_properties(conv.cc matmul.cc PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
