#include "program/usage.h"

#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <cstdio>

#include "io/file.h"
#include "io/harmless.h"
#include "protocol/rest_messages.h"
#include "service/warm_up.h"

namespace thaw::serve {
namespace {

std::string shell_quoted(const std::string& word) { return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'"; }

std::string url_of(const Options& options) {
  const bool is_everywhere = options.host.empty() || options.host == "0.0.0.0" || options.host == "::";
  const std::string host = is_everywhere                                 ? "127.0.0.1"
                           : options.host.find(':') != std::string::npos ? "[" + options.host + "]"
                                                                         : options.host;
  std::string url = text("http://{}:{}/v1/models/", host, options.rest_port);
  for (const unsigned char c : options.models[0].name)
    url += std::isalnum(c) || c == '-' || c == '_' ? std::string(1, static_cast<char>(c)) : text("%{:02X}", c);
  return url;
}

/// Empty where zeros do not do.
std::string sample_body(Servable& servable, const SessionOptions& options) {
  auto& signatures = servable.signatures();
  const auto found = signatures.find(std::string(kDefaultSignature));
  Signature& signature = (found != signatures.end() ? found : signatures.begin())->second;
  const auto is_beyond_json = [](const TensorInfo& tensor) { return is_complex(tensor.dtype); };
  if (std::ranges::any_of(signature.model().inputs(), is_beyond_json) ||
      std::ranges::any_of(signature.model().outputs(), is_beyond_json))
    return "";
  const std::optional<Tensors> feeds = run_on_zeros(signature, options);
  return feeds ? rest_messages::write_predict_request(signature, *feeds) : "";
}

}  // namespace

Usage::Usage(const Service& service) {
  const Options& options = service.options();
  const std::string url = url_of(options);
  std::string lines = text("Its inputs and outputs:\n  curl {}/metadata\n", url);
  // The model is served all the same if no sample can be made or kept.
  attempt([&] {
    const std::string body = sample_body(*service.repository().find({options.models[0].name}), options.loading.session);
    if (!body.empty()) lines += text("A prediction, from zeros:\n  curl -d {} {}:predict\n", data_argument(body), url);
  });
  std::fputs(lines.c_str(), stdout);
  std::fflush(stdout);
}

Usage::~Usage() {
  if (std::error_code ignored; !file_.empty()) std::filesystem::remove(file_, ignored);
}

std::string Usage::data_argument(std::string body) {
  constexpr size_t kLongestLine = 400;
  body.pop_back();
  if (body.size() <= kLongestLine && io::harmless(body) == body) return shell_quoted(body);
  std::string name = std::filesystem::temp_directory_path() / "thaw-request-XXXXXX.json";
  const int descriptor = mkstemps(name.data(), sizeof ".json" - 1);
  io::check_written(descriptor >= 0);
  close(descriptor);
  file_ = name;
  io::write_file(file_, body);
  return shell_quoted("@" + name);
}

}  // namespace thaw::serve
