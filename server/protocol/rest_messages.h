#pragma once

// The JSON bodies of the REST API.

#include "protocol/inference.h"

namespace thaw::serve::rest_messages {

Inference read_predict(std::string& body, const std::shared_ptr<Servable>& servable);
Inference read_classify(std::string& body, const std::shared_ptr<Servable>& servable);
Inference read_regress(std::string& body, const std::shared_ptr<Servable>& servable);

std::string write_status(const Repository& repository, const ModelChoice& choice);
std::string write_metadata(const Servable& servable);
std::string write_error(std::string_view message);
/// A body that read_predict takes.
std::string write_predict_request(const Signature& signature, const Tensors& feeds);

}  // namespace thaw::serve::rest_messages
