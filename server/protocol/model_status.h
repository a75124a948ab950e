#pragma once

#include "models/repository.h"

namespace thaw::serve {

namespace proto {
class StatusResponse;
}

proto::StatusResponse model_status(const Repository& repository, const ModelChoice& choice);

}  // namespace thaw::serve
