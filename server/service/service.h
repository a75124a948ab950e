#pragma once

#include <atomic>

#include "service/dispatcher.h"

namespace thaw::serve {

/// All of the server but its sockets.
class Service {
 public:
  /// Loads the models, and goes on watching their folders.
  explicit Service(Options options);

  const Options& options() const { return options_; }
  const Repository& repository() const { return repository_; }
  const Metrics& metrics() const { return metrics_; }

  void infer(Call call, Metrics::Request labels, ReadRequest read);
  /// Serves the models of a ReloadConfigRequest, and answers once they are loaded.
  void reload(Call call);

  bool is_ready() const { return !draining_.stop_requested() && repository_.is_ready(); }
  /// From now on it is not ready, and warms nothing. The calls that still reach it are served.
  void begin_draining() { draining_.request_stop(); }

 private:
  /// It is remembered since each attempt loads all that is new in it.
  struct FailedConfig {
    std::vector<ModelConfig> models;
    Fingerprint files;
    Clock::time_point time;
  };

  std::shared_ptr<Servable> load(const std::string& name, std::int64_t version, const std::filesystem::path& path);
  void poll_config_file();
  bool is_known_to_fail(const std::vector<ModelConfig>& models) const;

  const Options options_;
  Metrics metrics_;
  Repository repository_;
  Dispatcher dispatcher_;
  std::stop_source draining_;
  std::atomic<int> pending_reloads_ = 0;
  /// So that the log has it once.
  std::string config_mistake_;
  std::optional<FailedConfig> failed_config_;
  /// The one thread that changes the repository.
  Scheduler loader_{1};
};

}  // namespace thaw::serve
