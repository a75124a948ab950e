// Puts a model's files together: the graph, a text graph and a checkpoint.

#include "api/load.h"
#include "tensorflow/formats/model_file.h"
#include "tensorflow/opencv/dialect.h"

namespace thaw {
namespace {

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

tf::Source completed(tf::Source source, const LoadOptions& options) {
  if (!options.config.empty()) source = tf::opencv::combine(tf::read_model(options.config, {}), std::move(source));
  if (!options.checkpoint.empty()) source.checkpoint = options.checkpoint;
  return source;
}

}  // namespace

tf::Source read_source(const std::filesystem::path& path, const LoadOptions& options) {
  return completed(tf::read_model(path, options.tags), options);
}

tf::Source read_source(std::span<const std::byte> bytes, const LoadOptions& options,
                       std::span<const std::byte> config) {
  require(config.empty() || options.config.empty(), "a text graph is given both from memory and as a file");
  tf::Source source = tf::parse_model(as_text(bytes), options.tags);
  if (!config.empty()) source = tf::opencv::combine(tf::parse_model(as_text(config), {}), std::move(source));
  return completed(std::move(source), options);
}

}  // namespace thaw
