#include "protocol/grpc_messages.h"
#include "service/routes.h"

namespace thaw::serve {

void route_grpc(Service& service, std::string_view method, Call call) {
  using namespace grpc_messages;
  const auto infer = [&](std::string_view api, ReadRequest read) {
    service.infer(std::move(call), {.api = api, .entrypoint = "GRPC"}, std::move(read));
  };
  if (method == "/tensorflow.serving.PredictionService/Predict") {
    const Packing packing = service.options().packs_tensors ? Packing::Content : Packing::Fields;
    return infer("Predict",
                 [packing](const auto& body, const auto& find) { return read_predict(body, find, packing); });
  }
  if (method == "/tensorflow.serving.PredictionService/Classify") return infer("Classify", read_classify);
  if (method == "/tensorflow.serving.PredictionService/Regress") return infer("Regress", read_regress);
  if (method == "/tensorflow.serving.PredictionService/MultiInference")
    return infer("MultiInference", read_multi_inference);
  if (method == "/tensorflow.serving.ModelService/HandleReloadConfigRequest") return service.reload(std::move(call));

  // These do not wait for a worker, so they are answered under any load.
  call.answer(reply_of([&] {
    if (method == "/tensorflow.serving.PredictionService/GetModelMetadata")
      return answer_metadata(call.body, service.repository());
    if (method == "/tensorflow.serving.ModelService/GetModelStatus")
      return answer_status(call.body, service.repository());
    expect(method == "/grpc.health.v1.Health/Check", Code::Unimplemented, "there is no method {}", method);
    return write_health(service.is_ready());
  }));
}

}  // namespace thaw::serve
