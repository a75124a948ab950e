thaw_layer(export USES io ops passes LINKS pugixml::pugixml)
target_include_directories(thaw_export SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE})
