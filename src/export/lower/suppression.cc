// Non-maximum suppression: soft, combined, and in TFLite's form.

#include "ops/suppression.h"

#include "export/lower/rules.h"
#include "ops/gather.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;
using ops::stack;

Expr scalar_of(Expr x) { return x.type().has_rank(0) ? x : reshape(x, Ints{}); }

/// With one more box, which is empty and never kept. So no runtime meets a tensor without elements.
Expr with_blank_box(Expr boxes) { return padded_after(boxes, 0, boxes.integer(1)); }
Expr with_blank_score(Expr scores) { return concat({scores, expand_dims(scores.scalar(-kInfinity), 0)}, 0); }

/// TFLite keeps a box again and again unless it overlaps itself. So those that can remove no box, and be removed by
/// none, each get a place of their own beside the others.
Expr with_loners_apart(Expr boxes, Expr threshold) {
  const Exprs corners = split(boxes, 1, 2);
  const Exprs sides = split(corners[1] - corners[0], 1, 2);
  const Expr takes_part = both(less(0, unary(U::Abs, sides[0] * sides[1])), less(threshold, 1));
  const Expr size = unary(U::Abs, boxes);
  const Expr beyond = reduce(R::Max, select(less(size, 1e30), size, 0), {0, 1}) * 2 + 1;
  const Expr places = expand_dims(as_float(range_to(as_int32(dim_of(boxes, 0)))), 1);
  const auto row = [&](const Ints& numbers) { return as_float(boxes.ints(numbers)); };
  return select(takes_part, boxes, beyond * row({1, 0, 2, 0}) + places * row({0, 1, 0, 1}) + row({0, 0, 0, 1}));
}

// TFLite leaves the order of equal scores open, so the boxes are sorted and get their ranks for scores. It also removes
// a box whose overlap equals the threshold.
Exprs padded_suppression(const In& in) {
  using Limits = std::numeric_limits<float>;
  const Expr scores = with_blank_score(select(less(scalar_of(in[4]), in[1]), in[1], -kInfinity));
  const Expr count = as_int32(dim_of(scores, 0));
  const Exprs sorted = emit_all(ops::TopK{}, {scores, count});
  const Expr ranks = select(less(-kInfinity, sorted[0]), as_float(count - range_to(count)), 0);
  const Expr threshold = smaller(larger(scalar_of(in[3]) * (1 + Limits::epsilon()), Limits::min()), 1);
  const Expr boxes = with_loners_apart(gather(with_blank_box(in[0]), sorted[1]), scalar_of(in[3]));
  const Exprs kept = emit_all(PaddedSuppression{}, {boxes, ranks, smaller(larger(as_int32(scalar_of(in[2])), 1), count),
                                                    threshold, ranks.scalar(0)});
  const Expr indices = gather(sorted[1], first_along(kept[0], 0, smaller(kept[1], as_int32(scalar_of(in[2])))));
  return {indices, gather(scores, indices)};
}

/// The intersection over union of one box with each.
Expr overlaps(Expr lows, Expr highs, Expr index) {
  const auto area = [](Expr sides) { return unfused(reduce(R::Prod, sides, {1})); };
  const Expr areas = area(highs - lows);
  const Expr own = gather(areas, index);
  const Expr common = area(larger(smaller(highs, gather(highs, index)) - larger(lows, gather(lows, index)), 0));
  return select(both(less(0, areas), less(0, own)), common / (own + areas - common), 0);
}

// The reference kernel's loop. The best box is weighed against those kept since it was last looked at. If that leaves
// its score as it was, it is kept.
Exprs soft_suppression(const In& in) {
  enum : std::uint8_t { kWaiting, kCompared, kRanks, kKeptScores, kCount, kLows, kHighs, kMost, kIou, kLeast, kSigma };
  const Exprs corners = split(with_blank_box(in[0]), 1, 2);
  const Expr waiting = with_blank_score(select(less(scalar_of(in[4]), in[1]), in[1], -kInfinity));
  const Expr none = zeros_like(as_int32(waiting));
  const Exprs end = ops::loop(
      {waiting, none, none - 1, zeros_like(waiting), none.scalar(0), smaller(corners[0], corners[1]),
       larger(corners[0], corners[1]), as_int32(scalar_of(in[2])), scalar_of(in[3]), scalar_of(in[4]),
       scalar_of(in[5])},
      [](const Exprs& now) {
        return both(less(now[kCount], now[kMost]), less(-kInfinity, reduce(R::Max, now[kWaiting], {0})));
      },
      [](Exprs now) {
        const Expr best = emit(ops::ArgExtreme{true, DType::Int32}, {now[kWaiting], now[kCount].integer(0)});
        const Expr is_best = equal(range_to(as_int32(dim_of(now[kWaiting], 0))), best);
        const Expr before = gather(now[kWaiting], best);
        const Expr overlap =
            select(at_most(gather(now[kCompared], best), now[kRanks]), overlaps(now[kLows], now[kHighs], best), 0);
        const Expr is_soft = less(0, now[kSigma]);
        const Expr decay = unary(U::Exp, overlap * overlap * select(is_soft, -0.5 / now[kSigma], 0));
        const Expr score = before * reduce(R::Prod, select(less(0, overlap), decay, 1), {0});
        const Expr stays = both(less(now[kLeast], score),
                                ops::binary(B::Or, is_soft, at_most(reduce(R::Max, overlap, {0}), now[kIou])));
        const Expr is_kept = both(stays, equal(score, before));
        now[kWaiting] = select(is_best, select(both(stays, unary(U::Not, is_kept)), score, -kInfinity), now[kWaiting]);
        now[kCompared] = select(is_best, now[kCount], now[kCompared]);
        now[kRanks] = select(both(is_best, is_kept), now[kCount], now[kRanks]);
        now[kKeptScores] = select(is_best, score, now[kKeptScores]);
        now[kCount] = now[kCount] + as_int32(is_kept);
        return now;
      });
  const Expr order = select(less(end[kRanks], 0), -kInfinity, 0 - as_float(end[kRanks]));
  const Expr indices = first_along(emit_all(ops::TopK{}, {order, as_int32(dim_of(order, 0))})[1], 0, end[kCount]);
  return {indices, gather(end[kKeptScores], indices)};
}

Exprs from_suppression(const ops::NonMaxSuppression& /*op*/, const In& in) {
  return has_common_form(*in.node) ? padded_suppression(in) : soft_suppression(in);
}

/// [batch * classes, most]: the boxes that each class of each picture keeps, and then the blank one.
Expr kept_by_class(const ops::CombinedSuppression& op, Expr boxes, Expr scores, Expr most, const In& in) {
  enum : std::uint8_t { kStep, kKept, kBoxes, kScores, kMost, kIou, kLeast, kClassesToABox };
  const Expr blank = as_int32(dim_of(scores, 1) - 1);
  return ops::loop(
      {most.scalar(0), broadcast_to(blank, stack({dim_of(scores, 0), as_int64(most)})), boxes, scores, most,
       scalar_of(in[4]), scalar_of(in[5]), as_int32(size_div(dim_of(in[1], 2), dim_of(in[0], 2)))},
      [](const Exprs& now) { return less(now[kStep], as_int32(dim_of(now[kScores], 0))); },
      [&](Exprs now) {
        const Expr count = as_int32(dim_of(now[kScores], 1));
        Expr own_boxes = gather(now[kBoxes], size_div(now[kStep], now[kClassesToABox]));
        Expr own_scores = gather(now[kScores], now[kStep]);
        std::optional<Expr> candidates;
        if (op.most_candidates >= 0) {
          candidates = emit_all(ops::TopK{}, {own_scores, smaller(count, op.most_candidates)})[1];
          own_boxes = gather(own_boxes, *candidates);
          own_scores = gather(own_scores, *candidates);
        }
        Expr kept = emit(ops::NonMaxSuppression{},
                         {own_boxes, own_scores, now[kMost], now[kIou], now[kLeast], now[kIou].scalar(0)});
        if (candidates) kept = gather(*candidates, kept);
        const Expr row = first_along(concat({kept, gather(now[kKept], now[kStep])}, 0), 0, dim_of(now[kKept], 1));
        now[kKept] = emit(ops::ScatterNd{}, {now[kKept], reshape(now[kStep], {1, 1}), expand_dims(row, 0)});
        now[kStep] = now[kStep] + 1;
        return now;
      })[kKept];
}

Exprs from_combined(const ops::CombinedSuppression& op, const In& in) {
  const Expr batch = dim_of(in[1], 0);
  const Expr classes = dim_of(in[1], 2);
  const Expr one = batch.integer(1);
  const Expr count = dim_of(in[1], 1) + 1;  // With the blank box.
  const Expr boxes = reshape(padded_after(transpose(in[0], {0, 2, 1, 3}), 2, one),
                             stack({batch * dim_of(in[0], 2), count, batch.integer(4)}));
  const Expr amounts = reshape(batch.ints({0, 0, 0, 1}), {2, 2});
  const Expr scores = emit(ops::Pad{}, {as_matrix(transpose(in[1], {0, 2, 1}), 2), amounts, in[1].scalar(-kInfinity)});
  const Expr per_class = as_int64(scalar_of(in[2]));
  const Expr total = as_int64(scalar_of(in[3]));
  const Expr most = smaller(per_class, count);
  const Expr kept = kept_by_class(op, boxes, scores, as_int32(most), in);

  // The best of all classes come first, and equal ones in the order of their classes.
  const Expr rows = op.pad_per_class ? smaller(total, per_class * classes) : total;
  const Expr by_picture = stack({batch, classes * most});
  const Exprs best = emit_all(ops::TopK{}, {reshape(emit(ops::Gather{1}, {scores, kept, one}), by_picture),
                                            as_int32(smaller(rows, classes * most))});
  const Expr labels = size_div(best[1], most);
  const Expr box_class = expand_dims(range_to(batch) * dim_of(in[0], 2), 1) + smaller(labels, dim_of(in[0], 2) - 1);
  const Expr indices = as_int64(emit(ops::Gather{1}, {reshape(kept, by_picture), best[1], one}));
  Expr corners = gather(as_matrix(boxes, 2), box_class * count + indices);
  if (op.clip_boxes) corners = smaller(larger(corners, 0), 1);
  const Expr is_found = less(-kInfinity, best[0]);
  const auto padded = [&](Expr x) { return first_along(padded_after(x, 1, rows), 1, rows); };
  return {padded(corners), padded(select(is_found, best[0], 0)), padded(select(is_found, as_float(labels), 0)),
          reduce(R::Sum, as_int32(is_found), {1})};
}

}  // namespace

Rules suppression_rules() { return {rule(from_suppression), rule(from_combined)}; }

}  // namespace thaw::exporting
