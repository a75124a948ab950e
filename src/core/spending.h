#pragma once

// How work reports to the Budget that governs its thread. Without one, everything is allowed.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace thaw {

/// A count of bytes in use.
using Ledger = std::shared_ptr<std::atomic<std::int64_t>>;

/// Whether a tensor may have this many bytes.
bool fits_tensor_limit(std::int64_t bytes);
/// Refuses a tensor of this size, which `what` describes.
[[noreturn]] void refuse_tensor(std::string_view what, std::int64_t bytes);
/// Refuses unless a tensor of this size would be allowed now. For memory that does not come from allocate_bytes.
void require_room(std::size_t bytes);

/// Memory that counts as in use for as long as this lives. It may end on any thread, and after its budget.
class Charge {
 public:
  /// Refuses more than the budget has left.
  explicit Charge(std::size_t bytes);
  Charge(Charge&&) noexcept = default;
  ~Charge() {
    if (ledger_) *ledger_ -= bytes_;
  }

 private:
  Ledger ledger_;
  std::int64_t bytes_;
};

/// Strings keep their bytes outside their tensor. While this lives, it sums those that count_text is told of, and holds
/// them to the limits of one tensor.
class TextTally {
 public:
  TextTally();
  TextTally(const TextTally&) = delete;
  TextTally& operator=(const TextTally&) = delete;
  ~TextTally();

  std::size_t bytes = 0;

 private:
  TextTally* outer_;
};

/// For a string of this length that is about to be made.
void count_text(std::size_t bytes);

void count_nodes(std::int64_t count);
/// For each node of a region whose types are inferred again, which nested loops make exponentially many.
void count_revisit();
void count_loop_step();
/// For kernels that can take longer than their tensors are large. It heeds the Stop, and the limit on folding.
void count_work(std::int64_t operations);

bool may_be_stopped();
bool is_stopped();
void throw_if_stopped();

/// One level of nesting, for as long as it lives.
class Nesting {
 public:
  Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

/// Refuses this many levels below the present one.
void require_nesting(std::int64_t levels);

/// While it lives, count_work throws Error once the limit on folding is spent.
class Folding {
 public:
  Folding();
  Folding(const Folding&) = delete;
  Folding& operator=(const Folding&) = delete;
  ~Folding();

 private:
  bool was_folding_;
};

}  // namespace thaw
