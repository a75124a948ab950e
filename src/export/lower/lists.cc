// A list whose elements have one shape becomes one tensor, [length, element...]. Sizes that are not known when it is
// made start at 1, and are stretched by the first write. Any other list is ragged.

#include <unordered_map>

#include "export/lower/parts.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/shape.h"
#include "passes/match.h"

namespace thaw::exporting {
namespace {

bool is_list_op(const Node& node) {
  return ops::takes_list(node.op()) || node.is<ops::ListReserve, ops::ListFromTensor, ops::ListSplit, ops::ListAdd>();
}

/// Whether a ListGet stacks all the elements, which fails unless they have one shape.
bool stacks_all(const Node& get) {
  const Value* indices = get.input(1);
  if (!indices->type.has_rank(1)) return false;
  const bool is_as_long = indices->type.dim(0) == get.input(0)->type.list->length;
  if (indices->constant()) return is_as_long && passes::constant_ints(indices) == iota(indices->constant()->size());
  const Node& range = indices->producer();
  return range.is<ops::Range>() && passes::is_all(range.input(0), 0) && passes::is_all(range.input(2), 1) &&
         (is_as_long || passes::input_of<ops::ListLength>(range.input(1)) == get.input(0));
}

/// What holds for all the states of one list.
struct Family {
  /// The shapes of all that is written, and if nothing is, of what is read.
  std::vector<PartialShape> written;
  std::vector<PartialShape> read;
  bool grows = false;
  bool is_set = false;
  bool is_reserved = false;
  /// The model could tell its elements' shapes apart.
  bool shows_shapes = false;
  bool is_always_ragged = false;

  PartialShape element() const {
    const std::vector<PartialShape>& shapes = written.empty() ? read : written;
    PartialShape common = shapes.empty() ? std::nullopt : shapes[0];
    for (const PartialShape& shape : shapes) common = generalized(common, shape);
    return common;
  }

  bool fits_a_tensor() const {
    const PartialShape shape = element();
    if (!shape || is_always_ragged) return false;
    const auto fits = [&](const PartialShape& other) { return compatible(other, shape); };
    if (!std::ranges::all_of(read, fits)) return false;
    if (std::ranges::count(*shape, -1) == 0 || (!is_set && written.size() == 1 && !is_reserved)) return true;
    const auto is_common = [&](const PartialShape& other) { return other == shape; };
    return is_set && !shows_shapes && std::ranges::all_of(ops::joined(written, read), is_common);
  }
};

class Lists {
 public:
  explicit Lists(Graph& graph) {
    connect(graph);
    for (Value* list : lists_) describe(*list, families_[root(list)]);
    for (Value* list : lists_) {
      const Family& family = families_[root(list)];
      if (is_list_op(list->producer())) node_families_[&list->producer()] = &family;
      for (const Use& use : list->uses()) {
        if (is_list_op(*use.node)) node_families_[use.node] = &family;
      }
      if (family.fits_a_tensor()) list->type = Type::of(list->type.list->dtype, ops::joined({-1}, *family.element()));
    }
  }

  void lower(Graph& graph) {
    for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
      Node& node = *position;
      if (node.is_erased()) continue;
      for (const auto& region : node.regions()) lower(*region);
      const auto found = node_families_.find(&node);
      if (found == node_families_.end() || !found->second->fits_a_tensor()) continue;
      Rewriter rewriter(graph, position);
      Rewriter::replace(node, values_of(build(node, inputs_of(node, rewriter), *found->second)));
    }
  }

  /// For the lists that `lower` has left.
  std::optional<Splitting> ragged_splitting() {
    const auto types_of = [this](const Value& value) {
      const PartialShape element = value.type.list ? families_[root(&value)].element() : std::nullopt;
      return element ? ragged_list_types(value.type.list->dtype, std::ssize(*element)) : OutputTypes{};
    };
    const auto build = [this](const Node& node, const Parts& in, Builder& /*builder*/) {
      return build_on_ragged_list(node, in, std::ssize(*node_families_.at(&node)->element()));
    };
    const bool is_needed =
        std::ranges::any_of(families_, [](const auto& entry) { return !entry.second.fits_a_tensor(); });
    return is_needed ? std::optional(Splitting{types_of, build}) : std::nullopt;
  }

 private:
  const Value* root(const Value* list) {
    while (parents_.at(list) != list) list = parents_.at(list);
    return list;
  }

  void unite(const Values& a, const Values& b) {
    for (size_t i = 0; i < a.size(); ++i) {
      if (a[i]->type.list) parents_[root(a[i])] = root(b[i]);
    }
  }

  void note(const Values& values) {
    for (Value* value : values) {
      if (value->type.list && parents_.emplace(value, value).second) lists_.push_back(value);
    }
  }

  void connect(const Graph& graph) {
    note(graph.inputs());
    for (const Node& node : graph.nodes()) {
      note(node.outputs());
      for (const auto& region : node.regions()) {
        connect(*region);
        unite(region->inputs(), ops::part(node.inputs(), node.as<ops::If>() ? 1 : 0));
        if (node.as<ops::If>() || region == node.regions().back()) unite(node.outputs(), region->outputs());
      }
      if (node.is<ops::ListAdd>()) unite({node.input(0)}, {node.input(1)});
      if (node.as<ops::While>()) unite(node.outputs(), node.inputs());
      if (node.is<ops::ListSet, ops::ListScatter, ops::ListResize, ops::ListZeros, ops::ListAdd>())
        unite(node.outputs(), node.inputs());
    }
  }

  static void describe(const Value& list, Family& family) {
    const Node& node = list.producer();
    const ListType& type = *list.type.list;
    family.grows = family.grows || type.grows;
    family.is_reserved = family.is_reserved || node.is<ops::ListReserve>();
    family.is_set = family.is_set || node.is<ops::ListSet, ops::ListScatter>();
    family.is_always_ragged = family.is_always_ragged || node.is<ops::ListSplit, ops::Refusal>();
    family.shows_shapes = family.shows_shapes || node.is<ops::ListFromTensor, ops::ListResize>();
    if (node.is<ops::ListSplit>()) family.written.push_back(type.element_shape);
    if (node.is<ops::ListSet, ops::ListScatter, ops::ListFromTensor>()) {
      PartialShape shape = node.inputs().back()->type.partial_shape();
      if (shape && !node.as<ops::ListSet>()) shape = ops::part(*shape, 1);
      family.written.push_back(compatible(shape, type.element_shape) ? refined(shape, type.element_shape) : shape);
    }
    for (const Use& use : list.uses()) describe_reader(*use.node, family);
  }

  static void describe_reader(const Node& node, Family& family) {
    if (!node.is<ops::ListGet, ops::ListConcat>()) return;
    const bool is_joined = node.is<ops::ListConcat>();
    family.shows_shapes = family.shows_shapes || is_joined || !stacks_all(node);
    // Unwritten elements may be given sizes of their own.
    const bool has_sizes = is_joined && node.inputs().size() > 2 && node.input(2)->type.shape() != Shape{0};
    const PartialShape shape = node.output()->type.partial_shape();
    const ListType& list = *node.input(0)->type.list;
    const bool has_other_hint = !is_joined && !node.as<ops::ListGet>()->checks_hint && !list.blank &&
                                list.element_shape && shape != list.element_shape;
    family.is_always_ragged = family.is_always_ragged || has_sizes || has_other_hint;
    if (shape) family.read.push_back(is_joined ? shape : ops::part(*shape, node.input(1)->type.rank()));
  }

  static Expr reserved(const Exprs& in, DType dtype, const Family& family) {
    const Shape element = *family.element();
    Exprs sizes{reshape(as_int64(in[0]), Ints{})};
    const bool has_hint = in[1].type().shape() == Shape{std::ssize(element)};
    for (int64_t axis = 0; axis < std::ssize(element); ++axis) {
      const Expr hint = has_hint ? item(as_int64(in[1]), axis) : in[0].integer(-1);
      sizes.push_back(element[axis] >= 0 ? in[0].integer(element[axis]) : select(less(hint, 0), 1, hint));
    }
    return broadcast_to(in[0].with(Tensor(dtype, {})), stack(sizes));
  }

  static Expr at_least(Expr list, Expr length) { return padded_after(list, 0, larger(length - dim_of(list, 0), 0)); }

  static Expr with_rows(Expr list, Expr indices, Expr rows, const Family& family) {
    indices = as_int64(indices);
    if (family.grows) list = at_least(list, reduce(R::Max, ops::concat({indices, indices.ints({-1})}, 0), {0}) + 1);
    if (std::ranges::count(*family.element(), -1) > 0)
      list = broadcast_to(list, ops::concat({slice(shape_of(list), 0, 1), slice(shape_of(rows), 1)}, 0));
    return emit(ops::ScatterNd{}, {list, expand_dims(indices, 1), rows});
  }

  static Exprs build(const Node& node, const Exprs& in, const Family& family) {
    const Expr& list = in[0];
    if (const auto* op = node.as<ops::ListReserve>()) return {reserved(in, op->dtype, family)};
    if (node.as<ops::ListFromTensor>()) return {list};
    if (node.as<ops::ListZeros>()) return {zeros_like(list)};
    if (node.as<ops::ListAdd>()) return {list + in[1]};
    if (node.as<ops::ListLength>()) return {as_int32(dim_of(list, 0))};
    if (node.as<ops::ListGet>()) return {gather(list, in[1])};
    if (node.as<ops::ListSet>()) return {with_rows(list, reshape(in[1], Ints{1}), expand_dims(in[2], 0), family)};
    if (node.as<ops::ListScatter>()) return {with_rows(list, in[1], in[2], family)};
    if (node.as<ops::ListResize>()) return {gather(at_least(list, as_int64(in[1])), range_to(in[1]))};
    const Expr shape = shape_of(list);  // What is left is ListConcat.
    return {reshape(list, ops::concat({slice(shape, 0, 1) * item(shape, 1), slice(shape, 2)}, 0)),
            broadcast_to(item(shape, 1), slice(shape, 0, 1))};
  }

  Values lists_;
  std::unordered_map<const Value*, const Value*> parents_;
  std::unordered_map<const Value*, Family> families_;
  std::unordered_map<const Node*, const Family*> node_families_;
};

// Lists that start out equal were merged, but may come to hold different shapes.
void give_each_reader_its_own_list(Graph& graph) {
  for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
    while (position->as<ops::ListReserve>() && position->output()->uses().size() > 1) {
      const Use use = position->output()->uses().back();
      use.node->set_input(use.input, Rewriter(graph, position).emit(position->op(), position->inputs()));
    }
  }
}

}  // namespace

void lower_lists(Program& program) {
  for_each_graph(*program.graph, give_each_reader_its_own_list);
  Lists lists(*program.graph);
  lists.lower(*program.graph);
  if (const auto splitting = lists.ragged_splitting()) program.graph = split_values(*program.graph, *splitting);
  rewrite(*program.graph, {});
}

}  // namespace thaw::exporting
