thaw_layer(api USES cpu export io opencl passes runtime tensorflow)
add_library(thaw::thaw ALIAS thaw_api)
