#include "frontends/tensorflow/loading/restore.h"

#include <sstream>

#include "frontends/tensorflow/loading/loader.h"
#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {
namespace {

/// TensorFlow writes a slice as "SIZE... START,LENGTH:-", and the whole tensor as nothing.
CheckpointEntry entry_of(const std::string& key, const std::string& slice) {
  CheckpointEntry entry{key};
  std::istringstream extents(slice.substr(slice.rfind(' ') + 1));
  extents.exceptions(std::ios::badbit);  // Or a lack of memory would pass for the end.
  for (std::string extent; std::getline(extents, extent, ':');) {
    char comma = 0;
    std::istringstream numbers(extent == "-" ? "0,-1" : extent);
    numbers >> entry.starts.emplace_back() >> comma >> entry.sizes.emplace_back();
    require(!numbers.fail(), "'{}' is no slice of a tensor", slice);
  }
  return entry;
}

std::span<const std::string> strings_at(const Context& c, size_t input, size_t count) {
  const Tensor* strings = c.input(input).constant();
  require(strings && strings->values<std::string>().size() == count, "input {} must be {} constant strings", input,
          count);
  return strings->values<std::string>();
}

}  // namespace

Results translate_restore(Context& context) {
  Loader& loader = context.scope().translation().loader();
  require(loader.is_own_checkpoint(context.binding(0), context.scope()),
          "it reads another file than the model's checkpoint, and a model may not touch files");
  const std::vector<DataType> types = context.attrs().data_types(context.op() == "RestoreV2" ? "dtypes" : "dt");
  const std::span<const std::string> keys = strings_at(context, 1, types.size());
  const auto slices = context.op() == "Restore" ? std::span<const std::string>() : strings_at(context, 2, types.size());
  Bindings results;
  for (size_t i = 0; i < types.size(); ++i) {
    // What cannot be read does no harm to the other variables.
    try {
      results.push_back(
          {loader.restored(entry_of(keys[i], slices.empty() ? "" : slices[i]), decode_dtype(types[i].number))});
    } catch (const Error& error) {
      results.push_back(
          {.obstacle = context.scope().translation().add(Obstacle::of(context.name(), context.op(), error))});
    }
  }
  return results;
}

}  // namespace thaw::tf
