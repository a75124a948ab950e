add_executable(resize_bilinear custom_op/resize_bilinear.cc)
target_link_libraries(resize_bilinear PRIVATE thaw::thaw)
