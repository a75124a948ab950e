// Sends changed requests through all of the server but its sockets. None may be answered as an internal error.
// The first line says where one goes: a gRPC method, an HTTP method with a path, "warm-up" or "config".

#include <future>

#include "config/files.h"
#include "harness.h"
#include "service/routes.h"
#include "service/warm_up.h"

namespace thaw::serve {
namespace {

Service& service() {
  static Service service({.models = {{"m", THAW_SERVED_MODEL, true}},
                          .between_folder_polls = {},
                          .loading = {.load = {.limits = fuzz::kLimits}},
                          .batching = Batching{.most_rows = 4, .allowed_sizes = {2, 4}},
                          .workers = 1,
                          .capacity = {.request_bytes = 1 << 16}});
  return service;
}

Status send(std::string_view target, std::string body) {
  const RunOptions stop{Clock::now() + fuzz::kTimeForRun};
  if (target == "config") return attempt([&] { parse_reload_request(body); });
  if (target == "warm-up") {
    return attempt(
        [&] { Budget(fuzz::kLimits).govern([&] { replay(body, service().repository().find({"m"}), stop); }); });
  }
  const auto answered = std::make_shared<std::promise<Status>>();
  const bool is_gzipped = body.starts_with("\x1F\x8B");
  Call call{std::move(body), stop, [answered](Reply reply) { answered->set_value(std::move(reply.status)); }};
  if (const size_t gap = target.find(' '); gap != std::string_view::npos) {
    route_rest(service(), {std::string(target.substr(0, gap)), std::string(target.substr(gap + 1)), is_gzipped},
               std::move(call));
  } else {
    route_grpc(service(), target, std::move(call));
  }
  return answered->get_future().get();
}

}  // namespace
}  // namespace thaw::serve

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const size_t line = bytes.find('\n');
  if (line == std::string_view::npos) return -1;
  const thaw::serve::Status status = thaw::serve::send(bytes.substr(0, line), std::string(bytes.substr(line + 1)));
  if (status.code == thaw::serve::Code::Internal) throw std::logic_error(status.message);
  return 0;
}
