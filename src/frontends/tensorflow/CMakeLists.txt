thaw_layer(tensorflow USES frontends media runtime LINKS protobuf::libprotobuf Snappy::snappy)
thaw_protos(thaw_tensorflow)
