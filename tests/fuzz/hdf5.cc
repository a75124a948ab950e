// Walks a changed HDF5 file, and reads each attribute that Keras uses and each dataset. Only an Error may come of it.

#include <set>

#include "core/budget.h"
#include "frontends/keras/hdf5/file.h"
#include "harness.h"

namespace thaw::fuzz {
namespace {

namespace hdf5 = keras::hdf5;

void walk(const keras::Bytes& bytes) {
  constexpr size_t kMostObjects = 200;
  hdf5::File file(bytes);
  std::set<hdf5::Address> seen;
  for (std::vector pending{file.root()}; !pending.empty() && seen.size() < kMostObjects;) {
    const hdf5::Address object = pending.back();
    pending.pop_back();
    if (!seen.insert(object).second) continue;
    for (const char* name : {"model_config", "layer_names", "weight_names"})
      succeeds([&] { file.strings(object, name); });
    succeeds([&] { file.dataset(object).read(); });
    succeeds([&] {
      for (const auto& link : file.links(object)) pending.push_back(link.second);
    });
  }
}

}  // namespace
}  // namespace thaw::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw::fuzz;
  const auto bytes = thaw::keras::Bytes::viewing({reinterpret_cast<const char*>(data), size});
  succeeds([&] { thaw::Budget(kLimits).govern([&] { walk(bytes); }); });
  return 0;
}
