thaw_layer(keras USES frontends LINKS nlohmann_json::nlohmann_json ZLIB::ZLIB)
# Translators run once for each layer, so the time to compile them matters more than their speed.
if(NOT THAW_SANITIZE)
  file(GLOB translators layers/*.cc functions/*.cc)
  set_source_files_properties(${translators} PROPERTIES COMPILE_OPTIONS -O1)
endif()
