#include "api/variable_store.h"

#include <algorithm>
#include <chrono>

#include "core/spending.h"

namespace thaw {

std::optional<std::vector<Tensor>> VariableStore::values_for(const frontends::ImportedVariables& variables) const {
  const std::scoped_lock lock(mutex_);
  const auto is_written = [&](const std::string& name) { return values_.contains(name); };
  if (!values_.empty() && std::ranges::any_of(variables.constant, is_written)) return std::nullopt;
  std::vector<Tensor> values = variables.initial;
  for (size_t i = 0; i < values.size(); ++i) {
    if (const auto found = values_.find(variables.read[i]); found != values_.end()) values[i] = found->second;
    require(values[i].has_value(), ErrorKind::BadInput, "the variable '{}' has no value: run its initializer first",
            variables.read[i]);
  }
  return values;
}

std::set<std::string> VariableStore::written_names() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> names;
  for (const auto& entry : values_) names.insert(entry.first);
  return names;
}

std::unique_lock<std::timed_mutex> VariableStore::lock_for_writing() {
  constexpr std::chrono::milliseconds kBetweenChecks(5);
  std::unique_lock lock(writer_, std::defer_lock);
  // ThreadSanitizer does not know the call that waits by the steady clock.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + kBetweenChecks)) throw_if_stopped();
  return lock;
}

void VariableStore::write(const std::vector<std::string>& names, std::vector<Tensor> values) {
  std::map<std::string, Tensor> written;
  for (size_t i = 0; i < names.size(); ++i) written[names[i]] = std::move(values[i]);
  const std::scoped_lock lock(mutex_);
  written.merge(values_);  // It allocates nothing, and so cannot fail halfway.
  values_.swap(written);
}

void VariableStore::reset() {
  const std::scoped_lock lock(writer_, mutex_);
  values_.clear();
}

}  // namespace thaw
