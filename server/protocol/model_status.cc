#include "protocol/model_status.h"

#include "protocol/serving.pb.h"

namespace thaw::serve {
namespace {

proto::StatusResponse::State state_of(VersionStatus::State state) {
  switch (state) {
    case VersionStatus::State::Loading: return proto::StatusResponse::LOADING;
    case VersionStatus::State::Available: return proto::StatusResponse::AVAILABLE;
    default: return proto::StatusResponse::END;
  }
}

}  // namespace

proto::StatusResponse model_status(const Repository& repository, const ModelChoice& choice) {
  proto::StatusResponse response;
  for (const VersionStatus& status : repository.statuses(choice)) {
    proto::StatusResponse::Version& version = *response.add_model_version_status();
    version.set_version(status.version);
    version.set_state(state_of(status.state));
    version.mutable_status()->set_error_code(static_cast<proto::Status::Code>(grpc_code(status.status.code)));
    version.mutable_status()->set_error_message(status.status.message);
  }
  return response;
}

}  // namespace thaw::serve
