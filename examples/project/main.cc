// Doubles the size of a grey picture with the demo model, whose path is the argument.

#include <thaw/thaw.h>

#include <cstdio>

int main(int count, char** words) try {
  thaw::Session session(thaw::Model::load(count > 1 ? words[1] : "upscale.pb"));
  const thaw::Tensor picture({1, 8, 8, 3}, std::vector<float>(8 * 8 * 3, 128));
  const thaw::Tensor result = session.run({{"picture", picture}}).at("upscaled");
  std::printf("%ld values; one is %.0f\n", result.size(), result.values<float>()[result.size() / 2 + 24]);
} catch (const thaw::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
