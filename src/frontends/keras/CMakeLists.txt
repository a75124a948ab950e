thaw_layer(keras USES frontends LINKS nlohmann_json::nlohmann_json ZLIB::ZLIB)
if(THAW_SANITIZE)
  # Unoptimized, the JSON library would take most of the fuzzer's time.
  set_source_files_properties(formats/json.cc PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
else()
  # Translators run once for each layer, so the time to compile them matters more than their speed.
  file(GLOB translators layers/*.cc functions/*.cc)
  set_source_files_properties(${translators} PROPERTIES COMPILE_OPTIONS -O1)
endif()
