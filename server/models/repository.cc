#include "models/repository.h"

#include <algorithm>

#include "base/log.h"

namespace thaw::serve {
namespace {

/// Versions that are no longer served stay in the status for a while.
constexpr size_t kMostEndedVersions = 16;

/// Highest first.
std::vector<std::pair<std::int64_t, std::filesystem::path>> candidates_of(const ModelConfig& config) {
  if (config.is_unversioned) return {{1, config.path}};
  auto found = list_versions(config.path);
  if (!config.specific.empty())
    std::erase_if(found, [&](const auto& entry) { return !config.specific.contains(entry.first); });
  return {found.rbegin(), found.rend()};
}

/// As TensorFlow Serving words it, since clients look for these words.
[[noreturn]] void refuse_absent(const std::string& name, std::optional<std::int64_t> version) {
  const std::string shown = name.substr(0, 200);
  refuse(Code::NotFound, "Servable not found for request: {}",
         version ? text("Specific({}, {})", shown, *version) : text("Latest({})", shown));
}

void check_named(const ModelChoice& choice) {
  expect(!choice.name.empty(), Code::InvalidArgument, "the request names no model");
}

}  // namespace

bool Repository::Entry::is_served() const {
  return std::ranges::any_of(versions, [](const auto& entry) { return entry.second.servable != nullptr; });
}

std::optional<std::int64_t> Repository::Entry::version_for(const ModelChoice& choice) const {
  if (!choice.label) return choice.version;
  const auto found = config.labels.find(*choice.label);
  expect(found != config.labels.end(), Code::InvalidArgument, "the model '{}' has no version label '{}'", config.name,
         *choice.label);
  return found->second;
}

Repository::Repository(Loading loading, Load load) : loading_(std::move(loading)), load_(std::move(load)) {}

std::shared_ptr<const Repository::Entries> Repository::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

void Repository::publish(Entries next) {
  const auto served_in = [](const Entries& entries) {
    std::set<std::pair<std::string, std::int64_t>> served;
    for (const auto& [name, entry] : entries) {
      for (const auto& [number, version] : entry.versions) {
        if (version.servable) served.emplace(name, number);
      }
    }
    return served;
  };
  const auto after = served_in(next);
  std::shared_ptr<const Entries> swapped = std::make_shared<Entries>(std::move(next));
  {
    const std::scoped_lock lock(mutex_);
    entries_.swap(swapped);
    being_loaded_.reset();
  }
  const auto before = served_in(*swapped);
  for (const auto& version : after) {
    if (!before.contains(version)) log_info("serving {} version {}", version.first, version.second);
  }
  for (const auto& version : before) {
    if (!after.contains(version)) log_info("no longer serving {} version {}", version.first, version.second);
  }
}

bool Repository::is_due(const Version& version, Haste haste) const {
  // Loading it again would reset its variables.
  if (version.servable && version.servable->has_state()) return false;
  if (version.seen != version.tried) return true;
  if (version.failure.is_ok()) return !version.servable;
  return haste == Haste::AtOnce ||
         (version.attempts <= loading_.retries && Clock::now() - version.tried_at >= loading_.between_retries);
}

void Repository::try_to_load(const std::string& name, std::int64_t number, const std::filesystem::path& path,
                             Version& version) {
  {
    const std::scoped_lock lock(mutex_);
    being_loaded_ = {name, number};
  }
  if (version.servable) log_info("the files of {} version {} have changed, so it is loaded again", name, number);
  version.attempts = version.seen == version.tried ? version.attempts + 1 : 1;
  version.tried = version.seen;
  version.failure = attempt([&] {
    std::shared_ptr<Servable> servable = load_(name, number, path);
    // A vocabulary has no checksum, and half of one would load.
    expect(fingerprint_of(path) == version.tried, Code::Unavailable, "its files changed while it was loaded");
    version.servable = std::move(servable);
  });
  version.tried_at = Clock::now();
  if (!version.failure.is_ok()) log_warning("{} version {} does not load: {}", name, number, version.failure.message);
}

void Repository::update(Entry& entry, Haste haste) {
  std::set<std::int64_t> wanted;
  std::set<std::int64_t> visited;
  bool is_waiting = false;
  for (const auto& [number, path] : candidates_of(entry.config)) {
    if (wanted.size() == entry.config.latest) break;
    visited.insert(number);
    Version& version = entry.versions[number];
    const std::optional<Fingerprint> earlier = std::exchange(version.seen, fingerprint_of(path));
    if (is_due(version, haste)) {
      if (earlier == version.seen || haste == Haste::AtOnce) {
        try_to_load(entry.config.name, number, path, version);
      } else {
        is_waiting |= !version.tried || version.failure.is_ok();
      }
    }
    if (version.servable) wanted.insert(number);
  }
  // With nothing in their place, as when a mount has vanished, the old ones go on.
  if (haste == Haste::WaitForQuiet && wanted.empty()) return;
  size_t ended = 0;
  for (auto version = entry.versions.begin(); version != entry.versions.end();) {
    const bool is_visited = visited.contains(version->first);
    if (!is_visited && !is_waiting) version->second = {};
    const bool is_forgotten = !is_visited && !version->second.servable && ++ended > kMostEndedVersions;
    version = is_forgotten ? entry.versions.erase(version) : std::next(version);
  }
}

void Repository::check(const Entry& entry, const Entry* before) const {
  const ModelConfig& config = entry.config;
  for (const auto& [number, version] : entry.versions) {
    const bool is_needed = !entry.is_served() || config.specific.contains(number);
    if (is_needed && !version.servable && !version.failure.is_ok()) throw Failure(version.failure);
  }
  if (!entry.is_served()) {
    expect(!before || !before->is_served(), Code::NotFound, "{} has no version for the model '{}'",
           config.path.native(), config.name);
    log_warning("{} has no version for the model '{}' yet. A version is a folder whose name is a number",
                config.path.native(), config.name);
  }
  for (const auto& [label, number] : config.labels) {
    const auto version = entry.versions.find(number);
    expect(loading_.allows_labels_of_unavailable || (version != entry.versions.end() && version->second.servable),
           Code::FailedPrecondition, "the label '{}' of the model '{}' names version {}, which is not served", label,
           config.name, number);
  }
}

void Repository::configure(const std::vector<ModelConfig>& configs) {
  const std::shared_ptr<const Entries> old = entries();
  Entries next;
  const Status status = attempt([&] {
    for (const ModelConfig& config : configs) {
      const auto found = old->find(config.name);
      const Entry* before = found != old->end() ? &found->second : nullptr;
      Entry& entry = next[config.name] = before && before->config.path == config.path ? *before : Entry();
      if (entry.config == config) continue;
      entry.config = config;
      update(entry, Haste::AtOnce);
      check(entry, before);
    }
  });
  publish(status.is_ok() ? std::move(next) : Entries(*old));
  if (!status.is_ok()) throw Failure(status);
}

void Repository::poll() {
  Entries next = *entries();
  for (auto& entry : next) update(entry.second, Haste::WaitForQuiet);
  publish(std::move(next));
}

std::shared_ptr<Servable> Repository::find(const ModelChoice& choice) const {
  check_named(choice);
  const std::shared_ptr<const Entries> all = entries();
  const auto entry = all->find(choice.name);
  if (entry == all->end()) refuse_absent(choice.name, choice.version);
  const std::optional<std::int64_t> wanted = entry->second.version_for(choice);
  for (const auto& [number, version] : entry->second.versions) {
    if (version.servable && number == wanted.value_or(number)) return version.servable;
  }
  refuse_absent(choice.name, wanted);
}

std::vector<VersionStatus> Repository::statuses(const ModelChoice& choice) const {
  using enum VersionStatus::State;
  check_named(choice);
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Entries> all = entries_;
  const auto loading = being_loaded_;
  lock.unlock();

  std::map<std::int64_t, VersionStatus, std::greater<>> found;
  std::optional<std::int64_t> wanted = choice.version;
  if (const auto entry = all->find(choice.name); entry != all->end()) {
    wanted = entry->second.version_for(choice);
    for (const auto& [number, version] : entry->second.versions) {
      const bool is_new = version.seen && !version.tried;
      found[number] = version.servable ? VersionStatus{number, Available}
                                       : VersionStatus{number, is_new ? Loading : Ended, version.failure};
    }
  }
  if (loading && loading->first == choice.name && found[loading->second].state != Available)
    found[loading->second] = {loading->second, Loading};

  std::vector<VersionStatus> statuses;
  for (const auto& [number, status] : found) {
    if (number == wanted.value_or(number)) statuses.push_back(status);
  }
  expect(!statuses.empty(), Code::NotFound, "Could not find {} of model {}",
         wanted ? text("version {}", *wanted) : "any versions", choice.name.substr(0, 200));
  return statuses;
}

bool Repository::is_ready() const {
  return std::ranges::all_of(*entries(), [](const auto& entry) { return entry.second.is_served(); });
}

}  // namespace thaw::serve
