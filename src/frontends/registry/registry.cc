#include "frontends/registry/registry.h"

#include <array>

#include "frontends/keras/frontend.h"
#include "frontends/tensorflow/formats/label_map.h"
#include "frontends/tensorflow/frontend.h"

namespace thaw::frontends {
namespace {

/// Gives null for a file that is not of its format.
using Frontend = std::unique_ptr<Importer> (*)(const ModelData&, const LoadOptions&);

// TensorFlow's files carry no mark, so its front end comes last, takes whatever is left, and says what is wrong with
// it.
constexpr auto kFrontends = std::to_array<Frontend>({keras::open_model, tf::open_model});

}  // namespace

std::unique_ptr<Importer> open_model(const ModelData& data, const LoadOptions& options) {
  require(data.config.empty() || options.config.empty(), ErrorKind::BadInput,
          "a config is given both from memory and as a file");
  for (const Frontend frontend : kFrontends) {
    if (std::unique_ptr<Importer> importer = frontend(data, options)) return importer;
  }
  fail("this is no model");
}

std::optional<std::map<int64_t, std::string>> parse_label_map(std::string_view content) {
  return tf::parse_label_map(content);
}

}  // namespace thaw::frontends
