#include "verbs.h"

namespace thaw::cli {

std::string convert(const Arguments& arguments) {
  thaw::convert(Model::load(arguments.model, arguments.load), arguments.save, arguments.convert);
  return {};
}

}  // namespace thaw::cli
