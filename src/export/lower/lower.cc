#include "export/lower/layers.h"
#include "export/lower/loops.h"
#include "io/harmless.h"
#include "ops/broadcastable.h"
#include "ops/control.h"
#include "ops/shape.h"
#include "ops/suppression.h"
#include "passes/patterns.h"

namespace thaw::exporting {
namespace {

// No format can fail a run with a message, and a check changes no result.
void drop_checks(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (!node.is_erased() && node.as<ops::Assert>()) Graph::erase(node);
  }
  graph.collect_garbage();
}

// A file's results have one rank each. Where shapes do not broadcast, the runtime refuses them.
bool assume_broadcastable(Node& node, Rewriter& rewriter) {
  return node.as<ops::Broadcastable>() && Rewriter::replace(node, rewriter.constant(scalar_tensor(true)));
}

bool drop_shape_check(Node& node, Rewriter& /*rewriter*/) {
  return node.as<ops::EnsureShape>() && node.input(0)->type.has_rank() && Rewriter::replace(node, node.input(0));
}

Value* as_condition(Expr x) {
  if (!x.type().has_rank() || (x.type().has_rank(0) && x.dtype() == DType::Bool)) return x.value();
  return (x.type().has_rank(0) ? ops::binary(B::NotEqual, x, 0) : less(0, size_of(x))).value();
}

// If and While decide by one boolean scalar.
bool make_condition_boolean(Node& node, Rewriter& rewriter) {
  if (node.as<ops::If>()) {
    Value* old = node.input(0);
    node.set_input(0, as_condition({rewriter, old}));
    return node.input(0) != old;
  }
  if (!node.as<ops::While>()) return false;
  Graph& condition = node.region(ops::While::kCondition);
  Builder builder(condition);
  Value* old = condition.outputs()[0];
  condition.set_outputs({as_condition({builder, old})});
  return condition.outputs()[0] != old;
}

// While(values)  ->  values, where the condition is known to fail at once. OpenVINO cannot read such a loop.
bool drop_unentered_loop(Node& node, Rewriter& /*rewriter*/) {
  if (!node.as<ops::While>()) return false;
  Graph first_test;
  Builder builder(first_test);
  Values arguments;
  for (const Value* input : node.inputs())
    arguments.push_back(input->constant() ? builder.constant(*input->constant())
                                          : first_test.add_input({}, input->type));
  first_test.set_outputs(builder.emit_copy(node.region(ops::While::kCondition), arguments));
  rewrite(first_test, {});
  const Tensor* starts = first_test.outputs()[0]->constant();
  return starts && !ops::is_true(*starts) && Rewriter::replace(node, Values(node.inputs()));
}

// The scores that NonMaxSuppression keeps are gathered, since the formats give only indices.
bool gather_kept_scores(Node& node, Rewriter& rewriter) {
  if (!node.as<ops::NonMaxSuppression>() || node.output(1)->uses().empty()) return false;
  const Tensor* sigma = node.input(5)->constant();
  if (!sigma || to_double(*sigma) != 0) return false;
  Value* kept = rewriter.emit(node.op(), node.inputs());
  return Rewriter::replace(node, {kept, gather({rewriter, node.input(1)}, Expr(rewriter, kept)).value()});
}

const Rules& all_rules() {
  static const Rules kRules = [] {
    Rules all;
    for (const auto family : {rank_rules, number_rules, bit_rules, lookup_rules, elementwise_rules, movement_rules,
                              reduction_rules, sparse_rules, diagonal_rules, window_rules, resampling_rules,
                              suppression_rules, spectrum_rules, random_rules, sequence_rules, int8_rules})
      all = ops::joined(all, family());
    return all;
  }();
  return kRules;
}

bool decompose_slice(Node& node, const In& in) {
  const auto& op = *node.as<ops::StridedSlice>();
  const int64_t rank = in[0].type().rank();
  if ((op.ellipsis_mask | op.new_axis_mask | op.shrink_mask) != 0 || in[3].type().shape() != Shape{rank})
    return in[3].type().shape() && Rewriter::replace(node, slice_per_axis(op, in, false).value());
  return rank > in.target->most_axes(node) && Rewriter::replace(node, slice_axis_by_axis(op, in).value());
}

bool decompose(Node& node, Rewriter& rewriter, const Target& target, Reasons& reasons) {
  if (node.inputs().empty() || !node.regions().empty() || !have_ranks(node.inputs())) return false;
  if (!excess_of(node).empty() || is_complex(data_dtype(node))) return false;
  const In in{inputs_of(node, rewriter), &node, &target};
  if (node.is<ops::StridedSlice>()) return decompose_slice(node, in);
  if (target.takes(node)) return false;
  try {
    for (const Rule& rule : all_rules()) {
      if (const Exprs results = rule(in); !results.empty()) return Rewriter::replace(node, values_of(results));
    }
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    reasons[{node.name(), std::string(node.op().name())}] = error.what();
  }
  return false;
}

/// Rewrites until the target takes every node that a rule can help.
Reasons decompose_all(Graph& graph, const Target& target) {
  Reasons reasons;
  std::vector<Pattern> patterns = {{"drop_shape_check", drop_shape_check},
                                   {"make_condition_boolean", make_condition_boolean},
                                   {"drop_unentered_loop", drop_unentered_loop},
                                   {"gather_kept_scores", gather_kept_scores}};
  patterns = ops::joined(ops::joined(empty_patterns(), dtype_patterns()), patterns);
  std::ranges::copy_if(passes::product_patterns(), std::back_inserter(patterns),
                       [](const Pattern& pattern) { return pattern.name == "einsum_to_matmul"; });
  patterns.push_back(
      {"decompose", [&](Node& node, Rewriter& rewriter) { return decompose(node, rewriter, target, reasons); }});
  rewrite(graph, ops::joined(patterns, passes::control_patterns()));
  return reasons;
}

}  // namespace

std::vector<std::string> lower(Program& program, const Target& target, const Options& options) {
  for (const std::string& name : ops::joined(program.inputs, program.outputs)) {
    require(io::harmless(name) == name, "the name '{}' is not text, so a converted file could not keep it",
            io::harmless(name));
  }
  for_each_graph(*program.graph, drop_checks);
  rewrite(*program.graph, ops::joined({{"assume_broadcastable", assume_broadcastable}}, passes::control_patterns()));
  const std::set<std::string> integer_convolutions = unwrap_integer_convolutions(*program.graph);
  assume_ranks(program);
  rewrite(*program.graph, {});  // Its types now follow the ranks that were assumed.
  assume_channels(program);
  if (options.channels_first) make_ends_channels_first(program);
  // With more known, more folds.
  rewrite(*program.graph, ops::joined(empty_patterns(), passes::all_patterns()));
  if (target.has_layer_norm) find_layer_norms(*program.graph);
  find_recurrent_layers(*program.graph, target);
  lower_lists(program);
  lower_complex_numbers(program);

  Graph& graph = *program.graph;
  fold_constant_loops(graph);
  Obstacles obstacles;
  find_seeded_draws(graph, obstacles);  // Guards would hide which of them are dropouts.
  skip_nan_in_searches(graph);
  keep_special_values(graph, target);
  bound_casts_to_integers(graph, target);
  if (target.overflows_quotients) avoid_division_by_minus_one(graph);
  Obstacles overflows;
  std::vector<std::string> warnings;
  if (target.narrows_integers) warnings = find_wide_arithmetic(graph, overflows);
  find_what_is_left(program, target, decompose_all(graph, target), obstacles);
  obstacles.add_all(overflows);  // An op that the format lacks is refused for that.
  obstacles.refuse_if_any(target.name);

  guard_small_pictures(graph, target);
  guard_empty_axes(graph, target);
  keep_decisive_quotients(graph, target);
  if (target.reduces_integers_in_floats) make_integer_reductions_exact(graph, target);
  if (target.casts_are_loose) make_casts_exact(graph);
  decompose_all(graph, target);  // What those have added.
  if (target.narrows_integers) make_integer_steps_exact(graph);
  arrange(graph, target);
  if (options.int8) finish_int8(graph, integer_convolutions);
  if (!options.int8 && target.folds_constants) share_tied_weights(graph);
  if (options.half_weights) for_each_graph(graph, halve_weights);
  return warnings;
}

}  // namespace thaw::exporting
