#include "frontends/keras/frontend.h"

#include "core/concerning.h"
#include "frontends/keras/model/parse.h"
#include "frontends/keras/translate/import.h"

namespace thaw::keras {
namespace {

void count_layers(const Layer& layer, std::map<std::string, int64_t>& counts) {
  for (const Layer& child : layer.children()) {
    if (!child.network) ++counts[child.op];
    count_layers(child, counts);
  }
}

class KerasImporter final : public frontends::Importer {
 public:
  explicit KerasImporter(Container container)
      : source_(parse_source(std::move(container))), program_(*source_.model.network), names_(program_) {}

  frontends::Description describe() const override {
    frontends::Description description{source_.format};
    const Version& version = source_.version;
    description.keras_version = version.text.empty() ? std::to_string(version.generation) : version.text;
    count_layers(source_.model, description.op_counts);
    return description;
  }

  std::vector<std::string> output_names(const LoadOptions& options) const override {
    std::vector<std::string> names;
    for (const Fetch& fetch : find_fetches(program_, names_, options)) names.push_back(fetch.name);
    return names;
  }

  frontends::Imported import(const frontends::ImportRequest& request) override {
    return import_cut(source_, program_, names_, request);
  }

 private:
  Source source_;
  Program program_;
  Names names_;
};

}  // namespace

std::unique_ptr<frontends::Importer> open_model(const frontends::ModelData& data, const LoadOptions& options) {
  std::optional<Container> container = open_container(data, options);
  if (!container) return nullptr;
  const auto open = [&] { return std::make_unique<KerasImporter>(std::move(*container)); };
  return data.path.empty() ? open() : concerning(data.path.string(), open);
}

}  // namespace thaw::keras
