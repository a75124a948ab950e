thaw_layer(text USES ops LINKS PkgConfig::libutf8proc protobuf::libprotobuf)
thaw_protos(thaw_text)
thaw_flatbuffer(thaw_text tokenizers/models.fbs)
