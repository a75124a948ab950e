#include <thaw/error.h>
#include <thaw/tensor.h>

#include <array>

#include "support.h"

namespace {

using thaw::DType;
using thaw::dtype_of;
using thaw::Shape;
using thaw::Tensor;

static_assert(std::is_same_v<Shape, std::vector<std::int64_t>>);
static_assert(std::is_same_v<thaw::Tensors, std::map<std::string, Tensor>>);
static_assert(std::is_same_v<std::underlying_type_t<DType>, std::uint8_t>);
static_assert(kIsValue<Tensor> && kIsValue<thaw::Error>);

static_assert(dtype_of<float>() == DType::Float32 && dtype_of<double>() == DType::Float64);
static_assert(dtype_of<std::int8_t>() == DType::Int8 && dtype_of<std::uint8_t>() == DType::UInt8);
static_assert(dtype_of<std::int16_t>() == DType::Int16 && dtype_of<std::uint16_t>() == DType::UInt16);
static_assert(dtype_of<std::int32_t>() == DType::Int32 && dtype_of<std::uint32_t>() == DType::UInt32);
static_assert(dtype_of<std::int64_t>() == DType::Int64 && dtype_of<std::uint64_t>() == DType::UInt64);
static_assert(dtype_of<long long>() == DType::Int64 && dtype_of<unsigned long long>() == DType::UInt64);
static_assert(dtype_of<std::complex<float>>() == DType::Complex64);
static_assert(dtype_of<std::complex<double>>() == DType::Complex128);
static_assert(dtype_of<bool>() == DType::Bool && dtype_of<std::string>() == DType::String);

TEST(DType, NumbersNamesAndSizes) {
  struct Row {
    DType dtype;
    std::string_view name;
    size_t bytes;
  };
  const auto rows = std::to_array<Row>({
      {DType::Float32, "float32", 4},
      {DType::Float64, "float64", 8},
      {DType::Float16, "float16", 2},
      {DType::BFloat16, "bfloat16", 2},
      {DType::Int8, "int8", 1},
      {DType::Int16, "int16", 2},
      {DType::Int32, "int32", 4},
      {DType::Int64, "int64", 8},
      {DType::UInt8, "uint8", 1},
      {DType::UInt16, "uint16", 2},
      {DType::UInt32, "uint32", 4},
      {DType::UInt64, "uint64", 8},
      {DType::Bool, "bool", 1},
      {DType::Complex64, "complex64", 8},
      {DType::Complex128, "complex128", 16},
      {DType::String, "string", sizeof(std::string)},
  });
  EXPECT_TYPE(thaw::to_string(DType::Bool), std::string_view);
  for (size_t number = 0; number < rows.size(); ++number) {
    EXPECT_EQ(static_cast<size_t>(rows[number].dtype), number);
    EXPECT_EQ(to_string(rows[number].dtype), rows[number].name);
    EXPECT_EQ(Tensor(rows[number].dtype, {3}).bytes().size(), 3 * rows[number].bytes);
  }
}

TEST(Error, IsARuntimeError) {
  static_assert(std::is_convertible_v<thaw::Error*, std::runtime_error*>);
  EXPECT_STREQ(thaw::Error("cause").what(), "cause");
  EXPECT_STREQ(thaw::Error(std::string("cause")).what(), "cause");
}

TEST(Tensor, ReturnTypes) {
  Tensor tensor;
  const Tensor& fixed = tensor;
  EXPECT_TYPE(fixed.has_value(), bool);
  EXPECT_TYPE(fixed.dtype(), DType);
  EXPECT_TYPE(fixed.shape(), const Shape&);
  EXPECT_TYPE(fixed.rank(), std::int64_t);
  EXPECT_TYPE(fixed.size(), std::int64_t);
  EXPECT_TYPE(fixed.owns_memory(), bool);
  EXPECT_TYPE(tensor.data<float>(), float*);
  EXPECT_TYPE(fixed.data<float>(), const float*);
  EXPECT_TYPE(tensor.values<float>(), std::span<float>);
  EXPECT_TYPE(fixed.values<float>(), std::span<const float>);
  EXPECT_TYPE(tensor.bytes(), std::span<std::byte>);
  EXPECT_TYPE(fixed.bytes(), std::span<const std::byte>);
  EXPECT_TYPE(fixed.reshaped({}), Tensor);
  EXPECT_TYPE(fixed.clone(), Tensor);
  EXPECT_TYPE(Tensor::view(DType::Bool, {}, nullptr), Tensor);
}

TEST(Tensor, IsAbsentByDefault) {
  const Tensor none = {};
  EXPECT_FALSE(none.has_value());
  EXPECT_EQ(none.size(), -1);
  EXPECT_EQ(none.dtype(), DType::Float32);
  EXPECT_TRUE(none.values<float>().empty() && none.bytes().empty());
}

TEST(Tensor, StartsAsZerosOrEmptyStrings) {
  const Tensor zeros = {DType::Float32, {2, 3}};
  EXPECT_TRUE(zeros.has_value() && zeros.owns_memory());
  EXPECT_EQ(zeros.shape(), (Shape{2, 3}));
  EXPECT_EQ(zeros.rank(), 2);
  EXPECT_EQ(zeros.size(), 6);
  EXPECT_EQ(floats_of(zeros), Floats(6));
  EXPECT_EQ(Tensor(DType::String, {2}).values<std::string>()[1], "");
  EXPECT_EQ(Tensor(DType::Int32, {}).size(), 1);
}

TEST(Tensor, CopiesAVector) {
  const Tensor numbers = {{2, 1}, std::vector<std::int32_t>{4, 5}};
  EXPECT_EQ(numbers.dtype(), DType::Int32);
  EXPECT_EQ(numbers.data<std::int32_t>()[1], 5);
  EXPECT_TRUE(Tensor({2}, std::vector<bool>{false, true}).data<bool>()[1]);
  EXPECT_EQ(*Tensor({1}, Names{"word"}).data<std::string>(), "word");
  EXPECT_THROW(Tensor({3}, Floats{1, 2}), thaw::Error);
  EXPECT_THROW((void)numbers.data<float>(), thaw::Error);
  EXPECT_THROW((void)Tensor(numbers).values<float>(), thaw::Error);
}

TEST(Tensor, ViewsTheCallersMemory) {
  const auto memory = std::make_shared<Floats>(Floats{1, 2});
  const Tensor borrowed = Tensor::view(DType::Float32, {2}, memory->data());
  EXPECT_EQ(borrowed.data<float>(), memory->data());
  EXPECT_FALSE(borrowed.owns_memory());
  const Tensor owning = Tensor::view(DType::Float32, {2}, memory->data(), memory);
  EXPECT_TRUE(owning.owns_memory());
  EXPECT_GT(memory.use_count(), 1);
}

TEST(Tensor, SharesItsElementsUnlessCloned) {
  Tensor tensor({2, 2}, Floats{1, 2, 3, 4});
  const Tensor copy = tensor;
  const Tensor flat = tensor.reshaped({4});
  const Tensor clone = tensor.clone();
  tensor.values<float>()[0] = 9;
  EXPECT_EQ(floats_of(copy), (Floats{9, 2, 3, 4}));
  EXPECT_EQ(floats_of(flat), (Floats{9, 2, 3, 4}));
  EXPECT_EQ(flat.shape(), Shape{4});
  EXPECT_EQ(floats_of(clone), (Floats{1, 2, 3, 4}));
  EXPECT_THROW((void)tensor.reshaped({5}), thaw::Error);
}

}  // namespace
