find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_easy_font.h REQUIRED)

thaw_layer(tools USES api io LINKS nlohmann_json::nlohmann_json)
target_include_directories(thaw_tools SYSTEM PRIVATE ${STB_INCLUDE_DIR})
