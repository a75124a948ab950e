#pragma once

// TensorFlow Serving's config files, which are protobuf text. Errors name the file.

#include <filesystem>
#include <string_view>
#include <vector>

#include "config/options.h"

namespace thaw::serve {

std::vector<ModelConfig> read_model_configs(const std::filesystem::path& file);
/// The same from a ReloadConfigRequest.
std::vector<ModelConfig> parse_reload_request(std::string_view bytes);

/// Also sets the workers and the length of the queue, where the file does.
void read_batching(const std::filesystem::path& file, Options& options);
/// Empty where the file leaves the metrics off.
std::string read_metrics_path(const std::filesystem::path& file);
Tls read_tls(const std::filesystem::path& file);

/// Refuses a URL, of which TensorFlow Serving takes some.
void check_local(const std::filesystem::path& base_path);

}  // namespace thaw::serve
