thaw_layer(core)
target_include_directories(thaw_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(thaw_core PUBLIC fmt::fmt)
target_compile_features(thaw_core PUBLIC cxx_std_20)
