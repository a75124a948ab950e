thaw_layer(tensorflow USES ops io runtime LINKS protobuf::libprotobuf Snappy::snappy)
thaw_protos(thaw_tensorflow)
