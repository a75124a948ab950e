find_package(Protobuf REQUIRED)
pkg_check_modules(SNAPPY REQUIRED IMPORTED_TARGET snappy)

thaw_layer(tensorflow USES ops io runtime LINKS protobuf::libprotobuf PkgConfig::SNAPPY)
thaw_protos(thaw_tensorflow)
