#pragma once

// The bodies of the gRPC methods.

#include "protocol/inference.h"
#include "protocol/tensor_message.h"

namespace thaw::serve::grpc_messages {

Inference read_predict(std::string_view body, const FindServable& find, Packing packing);
Inference read_classify(std::string_view body, const FindServable& find);
Inference read_regress(std::string_view body, const FindServable& find);
Inference read_multi_inference(std::string_view body, const FindServable& find);

std::string answer_metadata(std::string_view body, const Repository& repository);
std::string answer_status(std::string_view body, const Repository& repository);
std::string write_reload_answer();
std::string write_health(bool is_ready);

}  // namespace thaw::serve::grpc_messages
