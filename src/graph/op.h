#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/operands.h"
#include "graph/type.h"

namespace thaw {

using OutputTypes = std::vector<Type>;

/// An op is a plain struct whose fields are its attributes. It has
///
///     static constexpr std::string_view kName;
///     OutputTypes infer(const Operands&) const;   // The shape rule. It validates, and works when nothing is known.
///     void evaluate(Inputs, Outputs) const;       // The reference kernel. It may rely on what infer checked.
///     bool operator==(const T&) const = default;  // Where it has attributes.
///
/// and may have
///
///     std::string_view name() const;                     // A name that is more telling than kName.
///     std::string describe() const;                      // Its attributes, for the printer.
///     static bool moves(size_t input);                   // It only rearranges the elements of these inputs. Strings,
///                                                        // 16-bit floats and tracking then work by themselves.
///     std::optional<Dims> track(const Operands&) const;  // The elements of a small integer result.
///     static constexpr bool kIsView = true;              // Its output is input 0's memory; it needs no kernel.
///     static constexpr bool kTakesHalves = true;         // 16-bit floats are not widened for it.
///     static constexpr Purity kPurity;
template <class T>
concept OpDefinition = requires(const T& op, const Operands& operands) {
  { T::kName } -> std::convertible_to<std::string_view>;
  { op.infer(operands) } -> std::same_as<OutputTypes>;
};

enum class Purity : std::uint8_t {
  Pure,
  Volatile,  ///< Never folded or merged with an equal node, but dropped when unread.
  Effect,    ///< Runs even when unread.
};

/// Holds any op. It is immutable and cheap to copy.
class Op {
 public:
  template <OpDefinition T>
  Op(T op) : self_(std::make_shared<const Holder<T>>(std::move(op))) {}

  /// The op, if it is a T.
  template <class T>
  const T* as() const {
    return self_->traits == &kTraits<T> ? &static_cast<const Holder<T>&>(*self_).op : nullptr;
  }

  /// Whether it is any of these.
  template <class... T>
  bool is() const {
    return ((self_->traits == &kTraits<T>) || ...);
  }

  std::string_view name() const { return self_->name(); }
  Purity purity() const { return self_->traits->purity; }
  bool is_view() const { return self_->traits->is_view; }
  bool has_kernel() const { return self_->traits->has_kernel; }
  bool moves(size_t input) const { return self_->traits->moves(input); }
  bool takes_halves() const { return self_->traits->takes_halves; }
  std::string describe() const { return self_->describe(); }

  OutputTypes infer(const Operands& operands) const { return self_->infer(operands); }
  std::optional<Dims> track(const Operands& operands) const { return self_->track(operands); }

  /// Runs the reference kernel on outputs allocated as the shape rule says.
  void evaluate(Inputs inputs, Outputs outputs) const;
  /// Applies the shape rule, allocates, and runs the reference kernel.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;

  friend bool operator==(const Op& a, const Op& b) {
    return a.self_->traits == b.self_->traits && a.self_->equals(*b.self_);
  }

 private:
  struct Traits {
    Purity purity = Purity::Pure;
    bool is_view = false;
    bool has_kernel = false;
    bool takes_halves = false;
    bool (*moves)(size_t) = [](size_t) { return false; };
  };

  template <class T>
  static constexpr Traits traits_of() {
    Traits traits;
    if constexpr (requires { T::kPurity; }) traits.purity = T::kPurity;
    if constexpr (requires { T::moves; }) traits.moves = T::moves;
    if constexpr (requires { T::kIsView; }) traits.moves = [](size_t input) { return input == 0; };
    traits.is_view = requires { T::kIsView; };
    traits.has_kernel = traits.is_view || requires { &T::evaluate; };
    traits.takes_halves = traits.is_view || requires { T::moves; } || requires { T::kTakesHalves; };
    return traits;
  }
  /// Its address tells the op's type. Asking for another type that has an op's name does not compile.
  template <OpDefinition T>
  static constexpr Traits kTraits = traits_of<T>();

  struct Interface {
    explicit Interface(const Traits* traits) : traits(traits) {}
    virtual OutputTypes infer(const Operands& operands) const = 0;
    virtual std::optional<Dims> track(const Operands& operands) const = 0;
    virtual void evaluate(Inputs inputs, Outputs outputs) const = 0;
    virtual std::string_view name() const = 0;
    virtual std::string describe() const = 0;
    virtual bool equals(const Interface& other) const = 0;

    const Traits* traits;

   protected:
    ~Interface() = default;
  };

  template <class T>
  struct Holder final : Interface {
    explicit Holder(T definition) : Interface(&kTraits<T>), op(std::move(definition)) {}
    OutputTypes infer(const Operands& operands) const override { return op.infer(operands); }
    std::optional<Dims> track(const Operands& operands) const override {
      if constexpr (requires { &T::track; }) return op.track(operands);
      return std::nullopt;
    }
    void evaluate(Inputs inputs, Outputs outputs) const override {
      if constexpr (requires { &T::evaluate; }) return op.evaluate(inputs, outputs);
      fail(ErrorKind::Unsupported, "{} has no reference kernel", T::kName);
    }
    std::string_view name() const override {
      if constexpr (requires { &T::name; }) return op.name();
      return T::kName;
    }
    std::string describe() const override {
      if constexpr (requires { &T::describe; }) return op.describe();
      return {};
    }
    bool equals(const Interface& other) const override {
      if constexpr (std::equality_comparable<T>) return op == static_cast<const Holder&>(other).op;
      return std::is_empty_v<T> || this == &other;
    }

    T op;
  };

  void move_strings(Inputs inputs, Outputs outputs) const;

  std::shared_ptr<const Interface> self_;
};

/// The outputs for a reference kernel: allocated, except where a size depends on data or the output is a list.
std::vector<Tensor> allocate_outputs(const OutputTypes& types);

}  // namespace thaw
