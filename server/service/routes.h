#pragma once

#include <string_view>

#include "service/service.h"

namespace thaw::serve {

/// Each of these sees to it that the call is answered, now or later.

/// `method` is such as "/tensorflow.serving.PredictionService/Predict".
void route_grpc(Service& service, std::string_view method, Call call);

struct HttpTarget {
  std::string method;
  /// Without the query, and still with its percent signs.
  std::string path;
  bool is_gzipped = false;
};

void route_rest(Service& service, const HttpTarget& target, Call call);

}  // namespace thaw::serve
