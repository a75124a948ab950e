#include "service/service.h"

#include <malloc.h>

#include "base/log.h"
#include "config/files.h"
#include "protocol/grpc_messages.h"
#include "service/warm_up.h"

namespace thaw::serve {
namespace {

/// malloc would keep what a model has freed between the blocks that are still in use.
void unload(const Servable* servable) {
  delete servable;
  malloc_trim(0);
}

Fingerprint fingerprint_of_all(const std::vector<ModelConfig>& models) {
  Fingerprint files;
  for (const ModelConfig& model : models) files.merge(fingerprint_of(model.path));
  return files;
}

}  // namespace

Service::Service(Options options)
    : options_(std::move(options)),
      repository_(options_.loading, std::bind_front(&Service::load, this)),
      dispatcher_(options_, repository_, metrics_) {
  repository_.configure(options_.models);
  if (options_.between_folder_polls.count() > 0)
    loader_.repeat([this] { repository_.poll(); }, options_.between_folder_polls);
  if (options_.between_config_polls.count() > 0 && !options_.config_file.empty())
    loader_.repeat([this] { poll_config_file(); }, options_.between_config_polls);
}

std::shared_ptr<Servable> Service::load(const std::string& name, std::int64_t version,
                                        const std::filesystem::path& path) {
  const Clock::time_point start = Clock::now();
  std::shared_ptr<Servable> servable;
  const Status status = attempt([&] {
    servable = {new Servable(name, version, path, options_.loading), unload};
    if (options_.loading.warms_up) warm_up(servable, path, options_.loading, draining_.get_token());
  });
  metrics_.count_load(path, status.is_ok(), Clock::now() - start);
  if (!status.is_ok()) throw Failure(status);
  return servable;
}

void Service::poll_config_file() {
  std::vector<ModelConfig> models;
  Status status = attempt([&] { models = read_model_configs(options_.config_file); });
  if (status.is_ok()) {
    if (is_known_to_fail(models)) return;
    status = attempt([&] { repository_.configure(models); });
    failed_config_.reset();
    if (!status.is_ok()) failed_config_ = {models, fingerprint_of_all(models), Clock::now()};
  }
  if (!status.is_ok() && status.message != config_mistake_) log_warning("the old config stays: {}", status.message);
  config_mistake_ = status.message;
}

bool Service::is_known_to_fail(const std::vector<ModelConfig>& models) const {
  return failed_config_ && Clock::now() - failed_config_->time < options_.loading.between_retries &&
         failed_config_->models == models && failed_config_->files == fingerprint_of_all(models);
}

void Service::infer(Call call, Metrics::Request labels, ReadRequest read) {
  dispatcher_.submit(std::move(call), std::move(labels), std::move(read));
}

void Service::reload(Call call) {
  constexpr int kMostPending = 8;
  if (!options_.allows_config_reload) {
    return call.answer({{Code::PermissionDenied,
                         "a config chooses which folders the server reads, so it is taken only with the flag "
                         "--allow_config_reload. --model_config_file_poll_wait_seconds is the safer way"}});
  }
  if (++pending_reloads_ > kMostPending) {
    --pending_reloads_;
    return call.answer({{Code::Overloaded, "other configs are waiting to be loaded"}});
  }
  loader_.post([this, call = std::move(call)] {
    Reply reply = reply_of([&] {
      repository_.configure(parse_reload_request(call.body));
      return grpc_messages::write_reload_answer();
    });
    --pending_reloads_;
    call.answer(std::move(reply));
  });
}

}  // namespace thaw::serve
