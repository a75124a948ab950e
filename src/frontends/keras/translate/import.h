#pragma once

#include "frontends/importer.h"
#include "frontends/keras/model/program.h"

namespace thaw::keras {

struct Fetch {
  std::string name;
  Port port;
};

/// The tensors that the options name, or else the model's outputs.
std::vector<Fetch> find_fetches(const Program& program, const Names& names, const LoadOptions& options);

frontends::Imported import_cut(const Source& source, const Program& program, const Names& names,
                               const frontends::ImportRequest& request);

}  // namespace thaw::keras
