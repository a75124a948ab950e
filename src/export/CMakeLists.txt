thaw_layer(export USES io ops passes LINKS protobuf::libprotobuf pugixml::pugixml)
thaw_protos(thaw_export)
thaw_flatbuffer(thaw_export tflite/schema.fbs --gen-object-api)
