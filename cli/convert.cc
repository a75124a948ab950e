#include "verbs.h"

namespace thaw::cli {

int convert(const Arguments& arguments) {
  thaw::convert(Model::load(arguments.model, arguments.load), arguments.save, arguments.convert);
  return 0;
}

}  // namespace thaw::cli
