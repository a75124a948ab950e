thaw_layer(export USES io ops passes LINKS protobuf::libprotobuf pugixml::pugixml)
thaw_protos(thaw_export)

set(tflite_folder ${PROJECT_BINARY_DIR}/generated/export/tflite)
add_custom_command(
  OUTPUT ${tflite_folder}/schema_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --gen-object-api -o ${tflite_folder} ${CMAKE_CURRENT_SOURCE_DIR}/tflite/schema.fbs
  DEPENDS tflite/schema.fbs)
target_sources(thaw_export PRIVATE ${tflite_folder}/schema_generated.h)
target_include_directories(thaw_export SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE})
