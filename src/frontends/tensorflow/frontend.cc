#include "frontends/tensorflow/frontend.h"

#include "core/concerning.h"
#include "frontends/tensorflow/cut/op_counts.h"
#include "frontends/tensorflow/formats/locate.h"
#include "frontends/tensorflow/formats/model_file.h"
#include "frontends/tensorflow/formats/op_registry.h"
#include "frontends/tensorflow/import.h"
#include "frontends/tensorflow/loading/assets.h"
#include "frontends/tensorflow/opencv/dialect.h"

namespace thaw::tf {
namespace {

class SourceImporter final : public frontends::Importer {
 public:
  explicit SourceImporter(Source source) : source_(std::move(source)) {}

  frontends::Description describe() const override {
    return {source_.format,   source_.is_text,    source_.tensorflow_version,
            source_.producer, source_.signatures, count_ops(source_)};
  }

  std::vector<std::string> output_names(const LoadOptions& options) const override {
    std::vector<std::string> names;
    for (const Endpoint& fetch : find_endpoints(source_, options, {}).fetches) names.push_back(fetch.name);
    return names;
  }

  bool is_target_only(const std::string& name) const override {
    const auto node = std::ranges::find(source_.nodes, name, &SourceNode::name);
    return node != source_.nodes.end() && declared_outputs(*node, source_).empty();
  }

  frontends::Imported import(const frontends::ImportRequest& request) override {
    return import_model(source_, find_endpoints(source_, request.options, request.targets), request);
  }

 private:
  Source source_;
};

}  // namespace

std::unique_ptr<frontends::Importer> open_model(const frontends::ModelData& data, const LoadOptions& options) {
  std::optional<Source> config;
  if (!data.config.empty()) config = concerning("the config", [&] { return parse_model(data.config, options.tags); });
  Source source = data.path.empty() ? parse_model(data.bytes, options.tags) : read_model(data.path, options.tags);
  if (!options.config.empty()) config = read_model(options.config, options.tags);
  if (config) source = opencv::combine(std::move(*config), std::move(source));
  if (!options.checkpoint.empty()) source.checkpoint = checkpoint_prefix(options.checkpoint);
  attach_assets(source, options.assets);
  for (const auto& [op, definition] : options.custom_ops) {
    std::vector<DeclaredOutput> outputs;
    outputs.reserve(definition.output_names.size());
    for (const std::string& name : definition.output_names) outputs.push_back({.name = name, .type_attribute = "T"});
    if (!outputs.empty()) source.declared_ops.emplace(op, std::move(outputs));
  }
  return std::make_unique<SourceImporter>(std::move(source));
}

}  // namespace thaw::tf
