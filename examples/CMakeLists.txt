add_executable(resize_bilinear custom_op/resize_bilinear.cc)
target_link_libraries(resize_bilinear PRIVATE thaw::thaw)

# project/ is a project of its own, which tests/install builds. This lets the linter see its source.
add_library(project_example OBJECT project/main.cc)
target_link_libraries(project_example PRIVATE thaw::thaw)
