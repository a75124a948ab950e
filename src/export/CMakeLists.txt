thaw_layer(export USES ops passes LINKS pugixml::pugixml)
target_include_directories(thaw_export SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE})
# A conversion spends its time in the kernels that rearrange weights, so this layer may as well compile quickly.
target_compile_options(thaw_export PRIVATE -O1)
