#include "runtime/plan.h"

#include <algorithm>
#include <limits>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/spending.h"

namespace thaw::runtime {

/// Walks the nodes in order, noting how long each output lives, and then gives each a place. What the plan held before
/// is used again.
class Plan::Planner {
 public:
  Planner(Plan& plan, const Graph& graph, Backend& backend, const Writable& writable,
          std::span<const VaryingNode> varying)
      : plan_(plan),
        graph_(graph),
        backend_(backend),
        journal_(writable.journal),
        varying_(varying),
        old_entries_(std::exchange(plan.entries_, {})) {
    plan_.entries_.reserve(old_entries_.size());
    plan_.placements_.clear();
    plan_.output_slots_.clear();
    plan_.output_blocks_.clear();
    plan_.diverted_.clear();
    plan_.bound_arena_ = nullptr;
    for (const State state : writable.states) {
      for (const Node* update : updates_in_place(graph, state)) in_place_.insert(update);
    }
    index_of_.reserve(graph.nodes().size());
    slots_.reserve(plan_.slots_.size());
    for (const Value* input : graph.inputs()) add_slot(input);
    for (const Node& node : graph.nodes()) {
      for (size_t i = 0; i < node.output_count(); ++i) add_slot(node.output(i));
    }
    plan_.slots_.resize(slots_.size());
    for (const Node& node : graph.nodes()) {
      add(node);
      ++now_;
    }
    for (const Value* output : graph.outputs()) add_output(output);
    assign_offsets();
  }

 private:
  /// A piece of the arena, which a value shares with its views.
  struct Block {
    /// Among the lifetimes.
    size_t index;
    size_t readers = 0;
    bool is_output = false;
  };
  struct Slot {
    /// Being an output of the graph is a read that never happens, so an output's memory stays.
    size_t readers;
    Block* block = nullptr;
    /// Whether the tensor is set once and for all, as constants and tensors in the arena are.
    bool is_bound = false;
  };

  void add_slot(const Value* value) {
    index_of_[value] = slots_.size();
    slots_.push_back({value->uses().size()});
  }

  void add(const Node& node) {
    const size_t first = node.output_count() > 0 ? index_of_.at(node.output()) : 0;
    if (const auto* constant = node.as<Constant>()) {
      plan_.slots_[first] = constant->value;
      slots_[first].is_bound = true;
      return;
    }
    const bool varies = !varying_.empty() && varying_.front().node == &node;
    const bool is_known_static = varies && varying_.front().is_static;
    const auto node_is_static = [&] { return is_known_static || is_static(node); };
    if (varies) varying_ = varying_.subspan(1);
    Entry entry = take_old_entry(node);
    entry.outputs = std::span(plan_.slots_).subspan(first, node.output_count());
    if (node.op().is_view() && share_block(node, first) && node_is_static()) {
      bind_in_arena(first, node.output()->type);
      entry.step.reset();
    } else {
      // The old step holds its packed weights until the new one has them.
      const bool is_kept = entry.step && (!varies || (is_known_static && entry.step->resize()));
      if (!is_kept) entry.step = make_step(node, node_is_static);
      for (size_t i = 0; i < node.output_count() && !node.op().is_view(); ++i) {
        if (entry.step->provides(i)) continue;
        place(node.output(i)->type, first + i, i == 0 ? block_to_overwrite(*entry.step) : nullptr);
      }
      if (const size_t bytes = entry.step->arena_bytes(); bytes > 0) {
        block_of_entry_.emplace_back(plan_.entries_.size(), lifetimes_.size());
        lifetimes_.push_back({bytes, now_, now_});
      }
    }
    entry.inputs.reserve(node.inputs().size());
    for (const Value* input : node.inputs()) {
      entry.inputs.push_back(&plan_.slots_[index_of_.at(input)]);
      count_reads(index_of_.at(input), 1, entry);
    }
    for (size_t i = 0; i < node.output_count(); ++i) {
      if (slots_[first + i].readers == 0) count_reads(first + i, 0, entry);
    }
    if (entry.step) plan_.entries_.push_back(std::move(entry));
  }

  /// Its step and its memory. Empty if the node had none.
  Entry take_old_entry(const Node& node) {
    if (next_old_ == old_entries_.size() || &old_entries_[next_old_].step->node() != &node) return {};
    Entry entry = std::move(old_entries_[next_old_++]);
    entry.inputs.clear();
    entry.released.clear();
    entry.arena_offset = 0;
    return entry;
  }

  template <class IsStatic>
  std::unique_ptr<Step> make_step(const Node& node, const IsStatic& node_is_static) const {
    if (in_place_.contains(&node)) return make_in_place_step(node, journal_);
    if (!node.regions().empty()) return make_control_step(node, graph_, backend_);
    return make_kernel_step(node, node_is_static(), backend_);
  }

  /// An input's block that the step may write its first output into. It is likely to be in the cache.
  Block* block_to_overwrite(const Step& step) const {
    const Node& node = step.node();
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      Block* block = slots_[index_of_.at(node.input(i))].block;
      if (block && block->readers == 1 && step.may_overwrite(i) && same_shape(node.input(i)->type, node.output()->type))
        return block;
    }
    return nullptr;
  }

  void place(const Type& type, size_t index, Block* reused) {
    if (!has_fixed_size(type)) return;
    const size_t bytes = byte_size(type.dtype, *type.shape());
    Slot& slot = slots_[index];
    slot.block = reused ? reused : &blocks_.emplace_back(Block{lifetimes_.size()});
    if (!reused) lifetimes_.push_back({bytes, now_, std::numeric_limits<size_t>::max()});
    slot.block->readers += slot.readers;
    bind_in_arena(index, type);
  }

  void bind_in_arena(size_t index, const Type& type) {
    slots_[index].is_bound = true;
    plan_.placements_.push_back({.slot = index, .block = slots_[index].block->index, .type = &type});
  }

  /// Returns whether the view's source has a fixed place in the arena.
  bool share_block(const Node& view, size_t index) {
    const Slot& source = slots_[index_of_.at(view.input(0))];
    Slot& slot = slots_[index];
    slot.block = source.block;
    if (slot.block == nullptr) return false;
    slot.block->readers += slot.readers;
    return source.is_bound;
  }

  void count_reads(size_t index, size_t reads, Entry& entry) {
    Slot& slot = slots_[index];
    slot.readers -= reads;
    if (slot.readers == 0 && !slot.is_bound) entry.released.push_back(index);
    if (slot.block == nullptr) return;
    slot.block->readers -= reads;
    if (slot.block->readers == 0) lifetimes_[slot.block->index].last = now_;
  }

  void add_output(const Value* output) {
    const Slot& slot = slots_[plan_.output_slots_.emplace_back(index_of_.at(output))];
    const bool fills_block = slot.is_bound && slot.block != nullptr &&
                             lifetimes_[slot.block->index].bytes == byte_size(output->dtype(), *output->type.shape());
    const bool is_first = fills_block && !std::exchange(slot.block->is_output, true);
    plan_.output_blocks_.push_back(is_first ? std::optional(slot.block->index) : std::nullopt);
  }

  void assign_offsets() {
    const Offsets offsets = lay_out(lifetimes_);
    plan_.arena_bytes_ = offsets.arena_bytes;
    for (Placement& placement : plan_.placements_) placement.offset = offsets.of_block[placement.block];
    for (const auto& [entry, block] : block_of_entry_) plan_.entries_[entry].arena_offset = offsets.of_block[block];
  }

  Plan& plan_;
  const Graph& graph_;
  Backend& backend_;
  Journal* journal_;
  /// Those that are still to be added.
  std::span<const VaryingNode> varying_;
  std::vector<Entry> old_entries_;
  size_t next_old_ = 0;
  std::unordered_set<const Node*> in_place_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<const Value*, size_t> index_of_{&memory_};
  std::vector<Slot> slots_;
  std::pmr::list<Block> blocks_{&memory_};
  std::vector<Lifetime> lifetimes_;
  /// For the steps that need a part of the arena for themselves.
  std::vector<std::pair<size_t, size_t>> block_of_entry_;
  /// The position of the node that is being added.
  size_t now_ = 0;
};

Plan::Plan(const Graph& graph, Backend& backend, const Writable& writable) { resize(graph, backend, writable, {}); }

void Plan::resize(const Graph& graph, Backend& backend, const Writable& writable,
                  std::span<const VaryingNode> varying) {
  const Planner planner(*this, graph, backend, writable, varying);
}

void Plan::bind(const Placement& placement, std::byte* memory) {
  slots_[placement.slot] = Tensor::view(placement.type->dtype, *placement.type->shape(), memory);
}

/// Back into the arena, where the destination is null.
void Plan::divert(size_t block, std::byte* arena, std::byte* destination) {
  for (const Placement& placement : placements_) {
    if (placement.block == block) bind(placement, destination ? destination : arena + placement.offset);
  }
}

void Plan::run(Inputs inputs, std::byte* arena, RunContext& context, std::span<std::byte* const> destinations) {
  if (arena != bound_arena_) {
    bound_arena_ = nullptr;
    for (const Placement& placement : placements_) bind(placement, arena + placement.offset);
    bound_arena_ = arena;
  }
  for (; !diverted_.empty(); diverted_.pop_back()) divert(diverted_.back(), arena, nullptr);
  for (size_t i = 0; i < destinations.size(); ++i) {
    if (destinations[i] != nullptr) divert(diverted_.emplace_back(output_blocks_[i].value()), arena, destinations[i]);
  }
  for (size_t i = 0; i < inputs.size(); ++i) slots_[i] = inputs[i];
  const bool may_stop = may_be_stopped();
  for (const Entry& entry : entries_) {
    if (may_stop) throw_if_stopped();
    entry.step->run(entry.inputs, entry.outputs, arena + entry.arena_offset, context);
    for (const size_t slot : entry.released) {
      if (slots_[slot].owns_memory()) slots_[slot] = {};
    }
  }
}

}  // namespace thaw::runtime
