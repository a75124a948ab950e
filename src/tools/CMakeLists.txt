find_package(nlohmann_json REQUIRED)

thaw_layer(tools USES api io LINKS nlohmann_json::nlohmann_json)
