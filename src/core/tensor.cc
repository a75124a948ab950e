#include "core/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "core/out_of_memory.h"
#include "core/pages.h"
#include "core/spending.h"

namespace thaw {

namespace {

constexpr size_t kHugePage = 2 << 20;

#ifdef THAW_SANITIZED
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

/// Faults on small pages would take most of a load's time. A mapping of its own also goes back to the system at once.
class Mapping {
 public:
  explicit Mapping(size_t size)
      : size_(size),
        block_(mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (block_ == MAP_FAILED) out_of_memory(size);
    prefer_huge_pages(data(), size);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(block_, size_ + kHugePage); }

  size_t size() const { return size_; }
  void* data() const {
    void* aligned = block_;
    size_t room = size_ + kHugePage;
    return std::align(kHugePage, size_, aligned, room);
  }

 private:
  size_t size_;
  void* block_;
};

/// The memory of the last few large copies that were dropped. A run's results are such copies, and the system takes
/// about as long to clear fresh pages as it takes to fill them. No budget counts them, so they go back to the system
/// before any other large block is mapped.
class SpareMappings {
 public:
  static constexpr size_t kLargest = 32 << 20;

  /// A new one if none has this size.
  std::unique_ptr<Mapping> take(size_t count) {
    std::array<std::unique_ptr<Mapping>, kSlots> others;
    for (size_t i = 0; i < kSlots; ++i) {
      others[i].reset(slots_[i].exchange(nullptr));
      if (!others[i] || others[i]->size() != count) continue;
      for (size_t earlier = 0; earlier < i; ++earlier) keep(std::move(others[earlier]));
      return std::move(others[i]);
    }
    others = {};
    return std::make_unique<Mapping>(count);
  }

  void keep(std::unique_ptr<Mapping> mapping) {
    for (size_t i = 0; i < kSlots && mapping; ++i) mapping.reset(slots_[i].exchange(mapping.release()));
  }

  void release() {
    for (std::atomic<Mapping*>& slot : slots_) delete slot.exchange(nullptr);
  }

 private:
  static constexpr size_t kSlots = 2;

  // No lock, which a fork could leave held.
  std::array<std::atomic<Mapping*>, kSlots> slots_{};
};

constinit SpareMappings spares;

std::shared_ptr<void> allocate_huge_pages(size_t count) {
  Charge charge(count);
  spares.release();
  auto mapping = std::make_unique<Mapping>(count);
  void* const data = mapping->data();
  return {data,
          [mapping = std::move(mapping), charge = std::move(charge)](void* /*data*/) mutable { mapping.reset(); }};
}

std::shared_ptr<void> allocate_recycled(size_t count) {
  Charge charge(count);
  Mapping* mapping = spares.take(count).release();
  return {mapping->data(),
          [mapping, charge = std::move(charge)](void* /*data*/) { spares.keep(std::unique_ptr<Mapping>(mapping)); }};
}

/// malloc and a shift, because the aligned allocators are several times slower on small blocks. A sanitizer must know
/// where the memory ends, though.
std::shared_ptr<void> allocate_on_heap(size_t count) {
  Charge charge(count);
  size_t room = count + kAlignment;
  void* block = kIsSanitized ? nullptr : std::malloc(room);
  if (kIsSanitized ? posix_memalign(&block, kAlignment, count) != 0 : block == nullptr) out_of_memory(count);
  void* aligned = block;
  std::align(kAlignment, count, aligned, room);
  return {aligned, [block, charge = std::move(charge)](void* /*aligned*/) { std::free(block); }};
}

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t count) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, memory, count) != nullptr) madvise(memory, count, MADV_HUGEPAGE);
#endif
}

std::shared_ptr<void> allocate_bytes(size_t count) {
  require(count <= std::numeric_limits<size_t>::max() / 2, ErrorKind::Limit, "out of memory: cannot allocate {} bytes",
          count);
  return count >= kHugePage && !kIsSanitized ? allocate_huge_pages(count) : allocate_on_heap(count);
}

size_t byte_size(DType dtype, const Shape& shape) {
  require(std::ssize(shape) <= kMostAxes, "a tensor has {} axes, but {} is the most", shape.size(), kMostAxes);
  const int64_t count = element_count(shape);
  // An empty tensor is held to the limit by its other axes, since kernels loop over those.
  int64_t extent = count;
  if (count == 0) {
    extent = std::accumulate(shape.begin(), shape.end(), int64_t{1},
                             [](int64_t product, int64_t size) { return product * std::max<int64_t>(size, 1); });
  }
  const auto size = static_cast<int64_t>(element_size(dtype));
  if (!fits_tensor_limit(extent * size)) refuse_tensor(text("a tensor of {}{}", dtype, shape), extent * size);
  return count * size;
}

Tensor uninitialized(DType dtype, Shape shape) {
  const size_t bytes = byte_size(dtype, shape);
  std::shared_ptr<void> memory = allocate_bytes(bytes);
  void* const data = memory.get();
  if (dtype == DType::String) {
    const int64_t count = element_count(shape);
    std::uninitialized_default_construct_n(static_cast<std::string*>(data), count);
    memory = {data, [memory, count](void* strings) { std::destroy_n(static_cast<std::string*>(strings), count); }};
  }
  return Tensor::view(dtype, std::move(shape), data, std::move(memory));
}

Tensor recycled_tensor(DType dtype, const Shape& shape) {
  const size_t bytes = byte_size(dtype, shape);
  if (!is_plain(dtype) || bytes < kHugePage || bytes > SpareMappings::kLargest || kIsSanitized)
    return uninitialized(dtype, shape);
  const std::shared_ptr<void> memory = allocate_recycled(bytes);
  return Tensor::view(dtype, shape, memory.get(), memory);
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(uninitialized(dtype, std::move(shape))) {
  require(dtype != DType::List, "a list cannot be made as a tensor");
  if (is_plain(dtype)) std::memset(data_, 0, byte_size_);
}

Tensor Tensor::view(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = element_count(shape);
  tensor.byte_size_ = byte_size(dtype, shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = data;
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  require(element_count(shape) == size_, "cannot reshape {} to {}", *this, shape);
  return view(dtype_, std::move(shape), data_, owner_);
}

Tensor Tensor::clone() const {
  if (!has_value() || dtype_ == DType::List) return *this;  // Lists are immutable.
  Tensor copy = recycled_tensor(dtype_, shape_);
  copy_elements(*this, 0, copy, 0, size_);
  return copy;
}

void Tensor::check_size(size_t count) const {
  require(std::cmp_equal(count, size_), "{} values cannot fill the shape {}", count, shape_);
}

void Tensor::throw_wrong_dtype(DType wanted) const { fail("expected a tensor of {}, but got {}", wanted, *this); }

std::string to_string(const Tensor& tensor) {
  return tensor.has_value() ? text("{}{}", tensor.dtype(), tensor.shape()) : "no tensor";
}

void copy_elements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count) {
  require(from.dtype() == to.dtype(), "cannot mix {} and {}", from.dtype(), to.dtype());
  if (count == 0) return;
  if (from.dtype() == DType::String) {
    const auto strings = from.values<std::string>().subspan(from_offset, count);
    for (const std::string& string : strings) count_text(string.size());
    std::ranges::copy(strings, to.data<std::string>() + to_offset);
    return;
  }
  const size_t size = element_size(from.dtype());
  std::byte* target = to.bytes().data() + to_offset * size;
  const std::byte* source = from.bytes().data() + from_offset * size;
  // An update in place begins by copying a tensor onto itself.
  if (target != source) std::memmove(target, source, count * size);
}

bool identical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.size() != b.size() || a.shape() != b.shape()) return false;
  if (a.size() <= 0 || a.bytes().data() == b.bytes().data()) return true;
  if (a.dtype() == DType::String) return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
  return is_plain(a.dtype()) && std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

Ints to_ints(const Tensor& tensor) {
  Ints numbers;
  dispatch(kIntegers | kBool, tensor.dtype(),
           [&]<class T>() { numbers.assign(tensor.data<T>(), tensor.data<T>() + tensor.size()); });
  return numbers;
}

int64_t to_int(const Tensor& tensor) {
  require(tensor.size() == 1, "expected one integer, but got {}", tensor);
  Ints::value_type number = 0;
  dispatch(kIntegers | kBool, tensor.dtype(), [&]<class T>() { std::copy_n(tensor.data<T>(), 1, &number); });
  return number;
}

double to_double(const Tensor& tensor) {
  require(tensor.size() == 1, "expected one number, but got {}", tensor);
  double number = 0;
  Tensor target = Tensor::view(DType::Float64, {}, &number);
  convert(tensor, target);
  return number;
}

}  // namespace thaw
