#pragma once

#include <functional>
#include <string>

#include "api/model_impl.h"
#include "export/obstacles.h"

namespace thaw {

/// Throws where the model does not convert.
using TryToConvert = std::function<void(const Model::Impl&)>;

/// The refusal's message. Where text is in the way, it names the inputs from which the rest converts, once it has tried
/// them. It reads the file again for that.
std::string with_advice(const exporting::Inexpressible& refusal, const Model::Impl& model, const TryToConvert& convert);

}  // namespace thaw
