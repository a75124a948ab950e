find_package(Protobuf REQUIRED)

thaw_layer(tensorflow USES graph LINKS protobuf::libprotobuf)
thaw_protos(thaw_tensorflow)
