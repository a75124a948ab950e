#include "runtime/executor.h"

#include <algorithm>
#include <utility>

namespace thaw::runtime {
namespace {

constexpr size_t kMostPlans = 8;
// So few that all their settings fit among the plans.
constexpr size_t kMostFlags = 2;

}  // namespace

Executor::Executor(const Graph& graph, std::unique_ptr<Backend> backend, std::function<void(Graph&)> simplify,
                   std::vector<State> writable)
    : graph_(graph),
      backend_(std::move(backend)),
      specializer_(graph, *backend_, std::move(simplify)),
      writable_(std::move(writable)) {}

Executor::Flags Executor::flags_among(const std::vector<Tensor>& inputs) const {
  Flags flags;
  for (size_t i = 0; backend_->plans_for_flags() && i < inputs.size() && flags.size() < kMostFlags; ++i) {
    if (inputs[i].dtype() == DType::Bool && inputs[i].size() == 1) flags.emplace_back(i, *inputs[i].data<bool>());
  }
  return flags;
}

Executor::Specialized& Executor::specialized_for(const std::vector<Tensor>& inputs) {
  Flags flags = flags_among(inputs);
  const auto found = std::ranges::find_if(plans_, [&](const Specialized& candidate) {
    return candidate.flags == flags && std::ranges::equal(candidate.shapes, inputs, {}, {}, &Tensor::shape);
  });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return *found;
  }
  // Only now, so that the new plan gets memory that has just come into the cache.
  dropped_.clear();
  std::vector<Shape> shapes;
  std::vector<Type> types;
  types.reserve(inputs.size());
  for (const Tensor& input : inputs) types.push_back(Type::of(input.dtype(), shapes.emplace_back(input.shape())));
  for (const auto& [index, value] : flags) types[index] = Type::of(inputs[index].clone());
  if (flags.empty() && resize_a_plan(shapes, types)) return plans_.front();
  Specialization form = specializer_.specialize(types);
  Plan plan(*form.graph, *backend_, {writable_, &journal_});
  plans_.push_front({std::move(shapes), std::move(flags), std::move(form), std::move(plan)});
  if (plans_.size() > kMostPlans) dropped_.splice(dropped_.end(), plans_, std::prev(plans_.end()));
  return plans_.front();
}

std::list<Executor::Specialized>::iterator Executor::spare_plan(const std::vector<Shape>& shapes) {
  const auto oldest = std::find_if(plans_.rbegin(), plans_.rend(),
                                   [&](const Specialized& kept) { return specializer_.can_resize(kept.form); });
  if (oldest == plans_.rend()) return plans_.end();
  const bool would_be_dropped = plans_.size() == kMostPlans && oldest == plans_.rbegin();
  const bool comes_back = std::ranges::find(displaced_, shapes) != displaced_.end();
  return would_be_dropped || !comes_back ? std::prev(oldest.base()) : plans_.end();
}

bool Executor::resize_a_plan(const std::vector<Shape>& shapes, const std::vector<Type>& types) {
  const auto spare = spare_plan(shapes);
  const std::optional<SymbolValues> symbols = spare != plans_.end() ? specializer_.symbols_for(types) : std::nullopt;
  if (!symbols) return false;
  // It is among the plans again only once it is whole.
  dropped_.splice(dropped_.end(), plans_, spare);
  displaced_.push_front(std::exchange(spare->shapes, shapes));
  if (displaced_.size() > kMostPlans) displaced_.pop_back();
  if (!specializer_.resize(spare->form, types, *symbols)) return false;
  spare->plan.resize(*spare->form.graph, *backend_, {writable_, &journal_}, spare->form.binding->varying());
  plans_.splice(plans_.begin(), dropped_, spare);
  return true;
}

// One large request must not hold its memory for ever. Requests that take turns keep it, and fault no pages in again.
void Executor::give_back_memory_if_idle(size_t needed) {
  constexpr size_t kAlwaysKeptBytes = 32 << 20;
  constexpr size_t kMostSlack = 4;
  constexpr int kMostSmallRuns = 3;
  const size_t enough = std::max(kAlwaysKeptBytes, needed > SIZE_MAX / kMostSlack ? needed : needed * kMostSlack);
  small_runs_ = arena_.size() > enough ? small_runs_ + 1 : 0;
  if (small_runs_ < kMostSmallRuns) return;
  arena_ = {};
  dropped_.clear();
  plans_.remove_if([&](const Specialized& kept) { return kept.plan.arena_bytes() > enough; });
  backend_->release_scratch();
}

std::vector<const Tensor*> Executor::run(const std::vector<Tensor>& inputs, const Destination& destination) {
  journal_.clear();
  Specialized& specialized = specialized_for(inputs);
  Plan& plan = specialized.plan;
  give_back_memory_if_idle(plan.arena_bytes());
  const Values& outputs = specialized.form.graph->outputs();
  std::vector<std::byte*> destinations(destination ? outputs.size() : 0);
  for (size_t i = 0; i < destinations.size(); ++i) {
    if (plan.can_divert(i)) destinations[i] = destination(i, outputs[i]->type);
  }
  const std::vector<const Tensor*> pointers = pointers_to(inputs);
  backend_->around_run(context_,
                       [&] { plan.run(pointers, arena_.at_least(plan.arena_bytes()), context_, destinations); });
  std::vector<const Tensor*> results(graph_.outputs().size());
  for (size_t i = 0; i < results.size(); ++i) results[i] = &plan.output(i);
  return results;
}

}  // namespace thaw::runtime
