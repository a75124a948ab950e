// Puts a model's files together: the graph, a text graph and a checkpoint.

#include "api/load.h"
#include "core/budget.h"
#include "core/concerning.h"
#include "frontends/tensorflow/formats/locate.h"
#include "frontends/tensorflow/formats/model_file.h"
#include "frontends/tensorflow/opencv/dialect.h"

namespace thaw {
namespace {

tf::Source parse(std::span<const std::byte> bytes, const LoadOptions& options) {
  const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return Budget(options.limits).govern([&] { return tf::parse_model(content, options.tags); });
}

tf::Source completed(tf::Source source, std::optional<tf::Source> config, const LoadOptions& options) {
  if (!options.config.empty()) config = tf::read_model(options.config, options.tags);
  if (config)
    source = Budget(options.limits).govern([&] { return tf::opencv::combine(std::move(*config), std::move(source)); });
  if (!options.checkpoint.empty()) source.checkpoint = tf::checkpoint_prefix(options.checkpoint);
  return source;
}

}  // namespace

tf::Source read_source(const std::filesystem::path& path, const LoadOptions& options) {
  return completed(tf::read_model(path, options.tags), std::nullopt, options);
}

tf::Source read_source(std::span<const std::byte> bytes, const LoadOptions& options,
                       std::span<const std::byte> config) {
  require(config.empty() || options.config.empty(), "a text graph is given both from memory and as a file");
  std::optional<tf::Source> text_graph;
  if (!config.empty()) text_graph = concerning("the config", [&] { return parse(config, options); });
  return completed(parse(bytes, options), std::move(text_graph), options);
}

}  // namespace thaw
