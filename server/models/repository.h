#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "config/options.h"
#include "models/folders.h"
#include "models/servable.h"

namespace thaw::serve {

/// A model, and at most one of a version and a label. With neither it is the highest version that is served.
struct ModelChoice {
  std::string name;
  std::optional<std::int64_t> version;
  std::optional<std::string> label;
};

struct VersionStatus {
  enum class State : std::uint8_t { Loading, Available, Ended };

  std::int64_t version = 0;
  State state = State::Ended;
  Status status;
};

/// The versions that are served. A change is prepared on the side, and requests then see all of it at once.
/// One thread at a time may change it, and any may read it.
class Repository {
 public:
  using Load = std::function<std::shared_ptr<Servable>(const std::string& name, std::int64_t version,
                                                       const std::filesystem::path& path)>;

  Repository(Loading loading, Load load);

  /// Loads what these models need, and drops all else. It throws and changes nothing if a version that is named does
  /// not load, if a model has versions and none loads, or if a label leads nowhere.
  void configure(const std::vector<ModelConfig>& configs);
  /// Looks for versions that have come, changed or gone.
  void poll();

  std::shared_ptr<Servable> find(const ModelChoice& choice) const;
  /// Highest first.
  std::vector<VersionStatus> statuses(const ModelChoice& choice) const;
  /// Whether every model has a version to serve.
  bool is_ready() const;

 private:
  struct Version {
    /// Null where it has failed or has been unloaded.
    std::shared_ptr<Servable> servable;
    Status failure;
    /// Its files at the last poll, and at the last attempt to load it.
    std::optional<Fingerprint> seen;
    std::optional<Fingerprint> tried;
    int attempts = 0;
    Clock::time_point tried_at;
  };
  struct Entry {
    ModelConfig config;
    std::map<std::int64_t, Version, std::greater<>> versions;

    bool is_served() const;
    std::optional<std::int64_t> version_for(const ModelChoice& choice) const;
  };
  using Entries = std::map<std::string, Entry>;
  /// A poll waits until files have stopped changing. A new config is wanted now.
  enum class Haste : bool { WaitForQuiet, AtOnce };

  std::shared_ptr<const Entries> entries() const;
  void publish(Entries next);
  void update(Entry& entry, Haste haste);
  bool is_due(const Version& version, Haste haste) const;
  void try_to_load(const std::string& name, std::int64_t number, const std::filesystem::path& path, Version& version);
  void check(const Entry& entry, const Entry* before) const;

  const Loading loading_;
  const Load load_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Entries> entries_ = std::make_shared<Entries>();
  std::optional<std::pair<std::string, std::int64_t>> being_loaded_;
};

}  // namespace thaw::serve
