#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <microhttpd.h>
#include <re2/re2.h>

#include "protocol/rest_messages.h"
#include "service/routes.h"

namespace thaw::serve {
namespace {

std::string unescaped(std::string part) {
  part.resize(MHD_http_unescape(part.data()));
  return part;
}

struct Route {
  ModelChoice choice;
  /// ":predict", "/metadata" and the like, or empty.
  std::string verb;
};

Route parse_route(const HttpTarget& target) {
  static const RE2 kPattern(
      R"((?i)/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?(:predict|:classify|:regress|/metadata|))",
      RE2::Latin1);
  std::string name;
  std::string version;
  std::string label;
  Route route;
  expect(target.path.starts_with("/v1/"), Code::NotFound, "there is nothing at {}. Models are at /v1/models/NAME",
         target.path);
  expect(RE2::FullMatch(target.path, kPattern, &name, &version, &label, &route.verb), Code::InvalidArgument,
         "Malformed request: {} {}. A path is /v1/models/NAME, then /versions/N or /labels/L if you wish, and then "
         ":predict, :classify, :regress, /metadata or nothing",
         target.method, target.path);
  const std::string_view method = route.verb.starts_with(':') ? "POST" : "GET";
  expect(target.method == method, Code::InvalidArgument, "Malformed request: {} {}. It takes {}", target.method,
         target.path, method);
  absl::AsciiStrToLower(&route.verb);
  route.choice.name = unescaped(name);
  if (!label.empty()) route.choice.label = unescaped(label);
  expect(version.empty() || absl::SimpleAtoi(version, &route.choice.version.emplace()), Code::InvalidArgument,
         "the version {} is too large", version);
  return route;
}

std::string gunzipped(const std::string& packed, std::int64_t most_bytes) {
  google::protobuf::io::ArrayInputStream source(packed.data(), static_cast<int>(packed.size()));
  google::protobuf::io::GzipInputStream stream(&source);
  std::string body;
  const void* piece = nullptr;
  for (int size = 0; stream.Next(&piece, &size); body.append(static_cast<const char*>(piece), size))
    expect(std::ssize(body) + size <= most_bytes, Code::TooLarge, "the body unpacks to over {} bytes", most_bytes);
  expect(!stream.ZlibErrorMessage(), Code::InvalidArgument, "the body is not gzip, or is damaged");
  return body;
}

void infer_from_json(Service& service, const Route& route, bool is_gzipped, Call call) {
  using namespace rest_messages;
  const auto [api, read] = route.verb == ":predict"    ? std::pair("Predict", &read_predict)
                           : route.verb == ":classify" ? std::pair("Classify", &read_classify)
                                                       : std::pair("Regress", &read_regress);
  const auto read_body = [choice = route.choice, read = read, is_gzipped,
                          most = service.options().capacity.request_bytes](std::string& body, const auto& find) {
    const std::shared_ptr<Servable> servable = find(choice);
    if (is_gzipped) body = gunzipped(body, most);
    return read(body, servable);
  };
  service.infer(std::move(call), {.api = api, .entrypoint = "REST"}, read_body);
}

/// The pages outside TensorFlow Serving's API.
std::optional<std::string> own_page(const Service& service, const HttpTarget& target) {
  if (target.method == "OPTIONS" && service.options().allows_cors) return "";
  if (target.method != "GET" && target.method != "HEAD") return std::nullopt;
  if (!target.path.empty() && target.path == service.options().metrics_path) return service.metrics().page();
  if (target.path != "/livez" && target.path != "/readyz") return std::nullopt;
  expect(target.path == "/livez" || service.is_ready(), Code::Unavailable,
         "a model has no version to serve, or the server is stopping");
  return "{}\n";
}

}  // namespace

void route_rest(Service& service, const HttpTarget& target, Call call) {
  std::optional<Route> inference;
  // Only an inference waits for a worker, so the others are answered under any load.
  Reply reply = reply_of([&]() -> std::string {
    if (std::optional<std::string> page = own_page(service, target)) return *page;
    const Route route = parse_route(target);
    if (route.verb.empty()) return rest_messages::write_status(service.repository(), route.choice);
    if (route.verb == "/metadata") return rest_messages::write_metadata(*service.repository().find(route.choice));
    inference = route;
    return "";
  });
  inference ? infer_from_json(service, *inference, target.is_gzipped, std::move(call)) : call.answer(std::move(reply));
}

}  // namespace thaw::serve
