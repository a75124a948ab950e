// Many sessions of one model at once. `make test-threads` runs these under ThreadSanitizer.

#include <algorithm>
#include <cmath>
#include <latch>
#include <thread>

#include "io/numpy.h"
#include "sessions/models.h"

namespace thaw {
namespace {

constexpr int kCallers = 4;

/// Calls `work(caller)` on several threads, which start together.
void at_once(const std::function<void(int)>& work) {
  std::latch ready(kCallers);
  std::vector<std::jthread> threads(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    threads[caller] = std::jthread([&, caller] {
      ready.arrive_and_wait();
      EXPECT_NO_THROW(work(caller));
    });
  }
}

bool same_bits(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return identical(x.second, y.second); });
}

/// The sessions of a model that has never run race for its packed weights, and take the feeds in different orders.
/// Each result must have the bits that a session gives which has a model to itself.
void expect_same_bits(const std::function<Model()>& load, const std::vector<Tensors>& feeds, int threads) {
  Session alone(load(), {.threads = threads});
  std::vector<Tensors> expected(feeds.size());
  std::ranges::transform(feeds, expected.begin(), [&](const Tensors& feed) { return alone.run(feed); });

  const Model model = load();
  at_once([&](int caller) {
    Session session(model, {.threads = threads});
    for (size_t run = 0; run < 2 * feeds.size(); ++run) {
      const size_t index = (run + caller / 2) % feeds.size();
      EXPECT_TRUE(same_bits(session.run(feeds[index]), expected[index])) << "in run " << run;
    }
  });
}

struct Case {
  explicit Case(const std::string& name) : folder(in_checkout("tests/conformance/cases") / name) {
    while (std::filesystem::exists(folder / text("in{}.npz", feeds.size())))
      feeds.push_back(io::read_npz(folder / text("in{}.npz", feeds.size())));
    for (const auto& entry : feeds.at(0)) options.inputs.push_back(entry.first);
    for (const auto& entry : io::read_npz(folder / "out0.npz")) options.outputs.push_back(entry.first);
  }

  Model load() const {
    return Model::load(folder / (std::filesystem::exists(folder / "model.pb") ? "model.pb" : "saved_model"), options);
  }

  std::filesystem::path folder;
  std::vector<Tensors> feeds;
  LoadOptions options;
};

// Layers, loops, lists, sizes that depend on data, and every op that has a table or calls a library.
constexpr std::array kCases{"layers/atrous_conv2d_same",
                            "layers/crop_and_resize_roi_head",
                            "layers/depthwise_conv2d",
                            "ops/decode_jpeg",
                            "ops/decode_png",
                            "ops/eight_bit_layers",
                            "ops/einsum_attention",
                            "ops/keras2_conv_lstm",
                            "ops/keras2_convolutional",
                            "ops/keras3_text_vectorization",
                            "ops/keras3_transformer",
                            "ops/mfcc",
                            "ops/nms_combined",
                            "ops/parse_examples",
                            "ops/rfft_irfft",
                            "ops/saved_model_tables",
                            "ops/string_edits",
                            "ops/tf1_attention_beam_search",
                            "ops/tf1_cond_nested",
                            "ops/tf1_dynamic_rnn_lstm",
                            "ops/tf2_tensor_array",
                            "ops/where_and_mask"};

TEST(Sessions, GiveTheSameBitsOnEveryKindOfModel) {
  for (const char* name : kCases) {
    SCOPED_TRACE(name);
    const Case known(name);
    expect_same_bits([&] { return known.load(); }, known.feeds, 2);
  }
}

TEST(Sessions, GiveTheSameBitsAtMoreSizesThanTheyKeepPlansFor) {
  std::vector<Tensors> pictures;
  std::vector<Tensors> lines;
  for (int64_t size = 1; size <= 10; ++size) {
    pictures.push_back(picture(4 * size - 3, 45 - size));
    lines.push_back(numbers_and_lines(500 * size, size));
  }
  for (const int threads : {1, 2, 3}) {
    SCOPED_TRACE(text("on {} threads", threads));
    expect_same_bits(load_upscaler, pictures, threads);
    expect_same_bits(load_loop_and_words, lines, threads);
  }
}

TEST(Sessions, EachHaveVariablesOfTheirOwn) {
  const Model model = Model::load(in_checkout("tests/unit/api/data/accumulator"));
  at_once([&](int caller) {
    Session session(model);
    const Tensors feeds{{"x", scalar_tensor(static_cast<float>(caller + 1))}, {"times", scalar_tensor(2)}};
    for (int run = 0; run < 40; ++run) {
      if (run % 10 == 0) session.reset();
      EXPECT_EQ(to_double(session.run(feeds).at("total")), 10 + 2 * (caller + 1) * (run % 10 + 1));
    }
  });
}

TEST(Sessions, AreCancelledFromAnotherThreadAndGoOn) {
  const Model model = load_loop_and_words();
  const Tensors expected = Session(model).run(numbers_and_lines(9, 2));
  at_once([&](int caller) {
    Session session(model, {.threads = 2});
    std::stop_source source;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(3 * caller));
      source.request_stop();
    });
    const Tensors endless = numbers_and_lines(100'000, 2, INFINITY);
    EXPECT_TRUE(refuses([&] { session.run(endless, {.cancellation = source.get_token()}); }, "cancelled"));
    EXPECT_TRUE(same_bits(session.run(numbers_and_lines(9, 2)), expected));
  });
}

TEST(Sessions, ThatAreStoppedAtAnyMomentLeaveTheSharedWeightsWhole) {
  const Tensors feeds = picture(40, 40);
  const Tensors expected = Session(load_upscaler(), {.threads = 2}).run(feeds);
  for (std::chrono::microseconds allowed(10); allowed < std::chrono::milliseconds(100); allowed *= 2) {
    const Model model = load_upscaler();
    at_once([&](int caller) {
      Session session(model, {.threads = 2});
      try {
        session.run(feeds, {.deadline = std::chrono::steady_clock::now() + allowed * (4 + caller) / 4});
      } catch (const Error& error) {
        EXPECT_NE(std::string(error.what()).find("deadline"), std::string::npos) << error.what();
      }
      EXPECT_TRUE(same_bits(session.run(feeds), expected));
    });
  }
}

TEST(Models, AreLoadedRunAndConvertedInParallel) {
  std::vector<Case> cases(kCases.begin(), kCases.end());
  std::vector<std::vector<Tensors>> results(kCallers);
  const Model shared = load_upscaler();
  const ScratchFolder folder;
  at_once([&](int caller) {
    for (const Case& known : cases)
      results[caller].push_back(Session(known.load(), {.threads = 1}).run(known.feeds[0]));
    for (const char* format : {"onnx", "xml", "tflite"}) convert(shared, folder / text("{}.{}", caller, format));
  });
  for (const std::vector<Tensors>& found : results) EXPECT_TRUE(std::ranges::equal(found, results[0], same_bits));
}

}  // namespace
}  // namespace thaw
