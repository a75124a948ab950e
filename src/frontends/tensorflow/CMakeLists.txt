thaw_layer(tensorflow USES frontends media runtime LINKS thaw_text protobuf::libprotobuf Snappy::snappy)
thaw_protos(thaw_tensorflow)
