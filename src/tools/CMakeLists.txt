thaw_layer(tools USES api media LINKS nlohmann_json::nlohmann_json)
target_include_directories(thaw_tools SYSTEM PRIVATE ${STB_INCLUDE})
